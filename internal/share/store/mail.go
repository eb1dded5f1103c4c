package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"amkernel/internal/output/record"
	"amkernel/internal/output/reply"
	"amkernel/internal/run/scheduler"
)

const (
	MailFile    = "mail.json"
	mailVersion = 2
)

type storedMail struct {
	Version int                       `json:"version"`
	Agents  map[string]scheduler.Owed `json:"agents"`
}

// FormatMail is the content of MailFile.
func FormatMail(agents map[string]scheduler.Owed) ([]byte, error) {
	return json.Marshal(storedMail{mailVersion, agents})
}

func ParseMail(data []byte) (map[string]scheduler.Owed, error) {
	var mail storedMail
	if err := json.Unmarshal(data, &mail); err != nil {
		return nil, err
	}
	switch mail.Version {
	case 1:
		return mail.Agents, upgradeMail(data, mail.Agents)
	case mailVersion:
		return mail.Agents, nil
	}
	return nil, errors.New("its version is unknown")
}

// upgradeMail reads version 1, which held results where there are now records.
func upgradeMail(data []byte, agents map[string]scheduler.Owed) error {
	var old struct {
		Agents map[string]struct{ Results map[string][]reply.Result }
	}
	if err := json.Unmarshal(data, &old); err != nil {
		return fmt.Errorf("version 1: %w", err)
	}
	for name, agent := range old.Agents {
		owed := agents[name]
		owed.Records = map[string][]record.Packed{}
		for kernel, results := range agent.Results {
			for _, r := range results {
				owed.Records[kernel] = append(owed.Records[kernel], upgradeResult(r))
			}
		}
		agents[name] = owed
	}
	return nil
}

func upgradeResult(r reply.Result) record.Packed {
	p := record.Packed{LostArtifacts: len(r.Artifacts), Record: record.Record{
		Status: r.Status, Error: r.Error, Execution: r.ExecutionCount, Duration: time.Duration(r.DurationMs) * time.Millisecond,
		Dead: r.KernelState == "dead", Runtime: r.Runtime, LimitExceeded: r.Output.LimitExceeded, Notices: r.Notices,
		Events: []record.Event{{Kind: record.Stdout, Text: r.Stdout}, {Kind: record.Stderr, Text: r.Stderr}},
	}}
	if r.Result != nil {
		p.Value = &record.Value{JSON: r.Result}
	}
	if r.Background != nil {
		p.Background = [2]string{r.Background.Stdout, r.Background.Stderr}
	}
	for _, d := range r.Displays {
		if d.Artifact == nil {
			p.Events = append(p.Events, record.JSONDisplay(d.Value))
		}
	}
	return p
}
