package server

import (
	"testing"
	"time"

	"amkernel/internal/system/names"
)

func FuzzArguments(f *testing.F) {
	f.Add(`{"code":"1","timeout":"30","wait":0,"reset":"true","packages":"[\"a.b\"]","kernel":"k","title":null}`)
	f.Add(`{"code":"","timeout":1e-300,"restore":true,"interrupt":false}`)
	f.Add(`{"restore":true,"checkpoint":7,"stdin":"","timeout":604800}`)
	f.Fuzz(func(t *testing.T, raw string) {
		call, err := parseArguments([]byte(raw))
		if err != nil {
			if len(err.Error()) > 2000 {
				t.Fatalf("an error of %d bytes", len(err.Error()))
			}
			return
		}
		if call.Timeout <= 0 || call.Timeout > 7*24*time.Hour || call.Wait < 0 || call.Wait > time.Hour ||
			names.Check(call.Kernel) != nil || len(call.Packages) > maxPackages || call.Reset && call.Restore {
			t.Fatalf("%s was accepted as %+v", raw, call)
		}
	})
}
