package export

import (
	"errors"
	"io"

	"amkernel/internal/history"
)

func writeReport(io.Writer, history.Line, Options) error {
	return errors.New("this version cannot write .html")
}
