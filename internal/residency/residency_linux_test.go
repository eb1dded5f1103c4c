package residency

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestReleaseCodeUnmapsPagesOfTheBinary(t *testing.T) {
	mapped := func() (kilobytes int) {
		status, _ := os.ReadFile("/proc/self/status")
		_, rest, _ := strings.Cut(string(status), "RssFile:")
		if _, err := fmt.Sscan(rest, &kilobytes); err != nil {
			t.Fatal(err)
		}
		return kilobytes
	}
	before := mapped()
	ReleaseCode()
	if after := mapped(); after >= before {
		t.Errorf("%d kB were mapped before, and %d after", before, after)
	}
}
