package scheduler

import (
	"fmt"
	"slices"
	"time"

	result "amkernel/internal/output/reply"
)

// Mail is what one agent is owed, in a form that can be stored and handed to another scheduler.
type Mail struct {
	Messages []result.Message            `json:"messages,omitempty"`
	Notices  []string                    `json:"notices,omitempty"`
	Results  map[string][]*result.Result `json:"results,omitempty"` // by kernel, oldest first
}

// CopyMail returns the mail of every agent, which stays owed. No call may be in flight.
func (s *Scheduler) CopyMail() map[string]Mail {
	type parcel struct {
		agent, kernel string
		outcome       *result.Outcome
	}
	var parcels []parcel
	all := map[string]Mail{}
	s.mu.Lock()
	for name, a := range s.agents {
		all[name] = Mail{slices.Clone(a.messages), slices.Clone(a.notices), map[string][]*result.Result{}}
		for _, l := range s.lanes {
			for _, waiting := range l.inbox(name).owed {
				parcels = append(parcels, parcel{name, l.name, waiting.Outcome})
			}
		}
	}
	s.mu.Unlock()
	for _, p := range parcels {
		results := all[p.agent].Results
		results[p.kernel] = append(results[p.kernel], result.Fit(result.Delivery{Outcome: p.outcome}, s.config.Kernel.PreviewBytes))
	}
	return all
}

// AddMail makes an agent a recipient and owes it mail from CopyMail. Results come without their artifacts.
func (s *Scheduler) AddMail(name string, mail Mail) error {
	s.Join(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.agent(name).putBack(mail.Messages, mail.Notices)
	for kernel, results := range mail.Results {
		l, err := s.lane(kernel)
		if err != nil {
			return err
		}
		for _, r := range results {
			if r != nil {
				l.inbox(name).keep(s.outcomeOf(r), true)
			}
		}
	}
	return nil
}

func (s *Scheduler) outcomeOf(r *result.Result) *result.Outcome {
	o := &result.Outcome{
		Status: r.Status, Error: r.Error, ExecutionCount: r.ExecutionCount, Duration: time.Duration(r.DurationMs) * time.Millisecond,
		Dead: r.KernelState == "dead", Runtime: r.Runtime, LimitExceeded: r.Output.LimitExceeded, Notices: r.Notices,
		Output: result.NewOutput(s.config.Kernel.Store, s.config.Kernel.PreviewBytes),
	}
	if r.Result != nil {
		o.Value = &result.Value{JSON: r.Result}
	}
	o.Streams[0].Write([]byte(r.Stdout))
	o.Streams[1].Write([]byte(r.Stderr))
	if r.Background != nil {
		o.Background[0].Write([]byte(r.Background.Stdout))
		o.Background[1].Write([]byte(r.Background.Stderr))
	}
	o.Displays = slices.DeleteFunc(r.Displays, func(d result.Display) bool { return d.Artifact != nil })
	if len(r.Artifacts) > 0 {
		o.Notices = append(o.Notices, fmt.Sprintf("This result's %d artifacts were lost when the host stopped.", len(r.Artifacts)))
	}
	return o
}
