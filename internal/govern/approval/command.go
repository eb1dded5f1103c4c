package approval

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// kernelMarker is set by kernel_py/amkernel/_policy.py. It stops a model that runs the command that it was told
// to pass on to a person. A cell that means to can unset it; only the sandbox keeps that one out.
const kernelMarker = "AMKERNEL_UNDER_POLICY"

// AnswerCommand answers a question for `amkernel approve` or `amkernel deny`.
func (d *Desk) AnswerCommand(w io.Writer, id string, approve bool) error {
	if os.Getenv(kernelMarker) != "" {
		return errors.New("a cell cannot answer a request; a person runs this command in a terminal of their own")
	}
	request, err := d.Answer(id, approve)
	if err != nil {
		return err
	}
	verdict := "Denied"
	if approve {
		verdict = "Approved, once"
	}
	_, err = fmt.Fprintf(w, "%s: %s\n", verdict, request)
	return err
}

// List prints the open questions.
func (d *Desk) List(w io.Writer, asJSON bool) error {
	requests, err := d.Pending()
	if err != nil {
		return err
	}
	if asJSON {
		return json.NewEncoder(w).Encode(requests)
	}
	if len(requests) == 0 {
		fmt.Fprintln(w, "No request is waiting.")
	}
	for _, request := range requests {
		fmt.Fprintf(w, "%s  %s Expires in %v.\n", request.ID, request, time.Until(request.Expires).Round(time.Second))
	}
	return nil
}
