package govern_test

import (
	"regexp"
	"testing"

	"amkernel/internal/dev/harness"
)

func TestAThreadsQuestionHoldsUpNoOtherRequest(t *testing.T) {
	s := newSite(t)
	c := s.Serve(s.asking())
	c.Must(`import os, threading, time
def work():
    while not os.path.exists("go"): time.sleep(0.005)
    os.remove("data/a.txt")
thread = threading.Thread(target=work); thread.start()`)
	s.WriteFile("go", "")
	var id string
	harness.Eventually(t, "the thread asks", func() bool {
		id = regexp.MustCompile(`^[a-z2-7]{8}\b`).FindString(s.run(0, "approve"))
		return id != ""
	})
	many := c.Must(`from concurrent.futures import ThreadPoolExecutor
display(1)
with ThreadPoolExecutor(8) as pool:
    same = list(pool.map(lambda n: read(artifact("n", str(n) * 30_000)["uri"]) == str(n) * 30_000, range(10, 40)))
assert all(same)`)
	if string(many.Displays[0].Value) != "1" {
		t.Errorf("got %.500s", many.Text())
	}
	s.expectKept(true)
	s.run(0, "approve", id)
	c.Must("thread.join()")
	s.expectKept(false)
}
