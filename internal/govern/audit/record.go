// Package audit keeps a hash-chained, signed log of cells and policy decisions, which several processes can append to.
package audit

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

const (
	formatVersion = 1
	// maxLineBytes fits a 1 MiB cell whose every byte needs a six-byte escape.
	maxLineBytes = 8 << 20
	// signedPrefix keeps a record's signature from meaning anything elsewhere.
	signedPrefix = "amkernel audit 1\n"
)

// Kind says what a record is about.
type Kind string

const (
	CellStart Kind = "cell_start"
	CellEnd   Kind = "cell_end"
	Decision  Kind = "policy"
	Reach     Kind = "reach"    // a call to another MCP server, or a connection out of the sandbox
	Recovery  Kind = "recovery" // a torn last line was removed
)

// The statuses of a Decision or a Reach.
const (
	Allowed = "allowed"
	Asked   = "asked"
	Denied  = "denied"
)

// Record is one line of the log. Append sets the first four fields and the last two.
type Record struct {
	Version int       `json:"version"`
	Seq     int64     `json:"seq"`
	Prev    string    `json:"prev"` // the Hash of the record before; empty in the first
	Time    time.Time `json:"time"`

	Kind         Kind   `json:"kind"`
	Agent        string `json:"agent,omitempty"`
	Kernel       string `json:"kernel,omitempty"`
	Execution    int    `json:"execution,omitempty"`
	Title        string `json:"title,omitempty"`
	Status       string `json:"status,omitempty"`
	CodeSHA256   string `json:"codeSha256,omitempty"`
	OutputSHA256 string `json:"outputSha256,omitempty"`
	Code         string `json:"code,omitempty"`

	Rule      string `json:"rule,omitempty"`
	Operation string `json:"operation,omitempty"`
	Target    string `json:"target,omitempty"`
	Approval  string `json:"approval,omitempty"`
	Reason    string `json:"reason,omitempty"`

	Hash      string `json:"hash,omitempty"`
	Signature string `json:"signature,omitempty"`
}

// Sum is the hash that the log uses for code, output and records.
func Sum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// seal sets Hash and returns the record's line. The hash covers the bytes before it as written, so no canonical JSON is needed.
func (r *Record) seal(key ed25519.PrivateKey) ([]byte, error) {
	r.Hash, r.Signature = "", ""
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r); err != nil {
		return nil, err
	}
	line.Truncate(line.Len() - len("}\n"))
	r.Hash = Sum(line.Bytes())
	line.WriteString(trailer(r.Hash, ed25519.Sign(key, []byte(signedPrefix+r.Hash))) + "\n")
	if line.Len() > maxLineBytes {
		return nil, errors.New("the record is larger than 8 MiB")
	}
	return line.Bytes(), nil
}

func trailer(hash string, signature []byte) string {
	return fmt.Sprintf(`,"hash":"%s","signature":"%x"}`, hash, signature)
}

// parse reads a line without judging whether it is genuine.
func parse(line []byte) (Record, error) {
	var record Record
	if json.Unmarshal(line, &record) != nil || record.Seq < 1 || record.Hash == "" {
		return Record{}, errors.New("it is not an audit record")
	}
	if record.Version != formatVersion {
		return Record{}, fmt.Errorf("it has format version %d, and this amkernel reads %d", record.Version, formatVersion)
	}
	return record, nil
}

// authenticate reads a line and checks its hash and signature.
func authenticate(line []byte, key ed25519.PublicKey) (Record, error) {
	record, err := parse(line)
	if err != nil {
		return record, err
	}
	signature, _ := hex.DecodeString(record.Signature)
	body, found := bytes.CutSuffix(line, []byte(trailer(record.Hash, signature)))
	if !found || Sum(body) != record.Hash {
		return record, errors.New("its content does not match its hash")
	}
	if !ed25519.Verify(key, []byte(signedPrefix+record.Hash), signature) {
		return record, errors.New("it was not signed with this key")
	}
	return record, nil
}
