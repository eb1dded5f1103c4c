package approval

import (
	"context"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func ask(t *testing.T, timeout time.Duration) (*Desk, *Question) {
	t.Helper()
	desk := NewDesk(t.TempDir())
	question, err := desk.Ask(Request{Agent: "ann", Operation: "delete", Target: "a\nApproved"}, timeout)
	if err != nil {
		t.Fatal(err)
	}
	return desk, question
}

func TestOneOfManyAnswersCounts(t *testing.T) {
	desk, question := ask(t, time.Hour)
	var accepted atomic.Int32
	var winner atomic.Bool
	var answers sync.WaitGroup
	for i := range 8 {
		answers.Go(func() {
			if _, err := desk.Answer(strings.ToUpper(question.ID), i%2 == 0); err == nil {
				accepted.Add(1)
				winner.Store(i%2 == 0)
			}
		})
	}
	answers.Wait()
	question.Reply(!winner.Load())
	if outcome := question.Wait(t.Context()); accepted.Load() != 1 || outcome.Approved != winner.Load() {
		t.Errorf("%d answers were accepted, the first %v; outcome %v", accepted.Load(), winner.Load(), outcome)
	}
	if left, _ := os.ReadDir(desk.dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestLateAnswersAreRefused(t *testing.T) {
	desk, question := ask(t, 0)
	if _, err := desk.Answer(question.ID, true); err == nil {
		t.Error("an expired request was approved")
	}
	question.Reply(true)
	if outcome := question.Wait(t.Context()); outcome.Approved || !strings.Contains(outcome.Reason, "expired") {
		t.Errorf("got %v", outcome)
	}
}

func TestStoppedCellIsDenied(t *testing.T) {
	_, question := ask(t, time.Hour)
	ctx, stop := context.WithCancel(t.Context())
	stop()
	if outcome := question.Wait(ctx); outcome.Approved || !strings.Contains(outcome.Reason, "stopped") {
		t.Errorf("got %v", outcome)
	}
}

func TestDeadServersRequestIsSwept(t *testing.T) {
	desk, question := ask(t, time.Hour)
	var listing strings.Builder
	if err := desk.List(&listing, false); err != nil || strings.Count(listing.String(), "\n") != 1 || !strings.HasPrefix(listing.String(), question.ID) {
		t.Errorf("got %q, %v", listing.String(), err)
	}
	question.lock.Close()
	if _, err := desk.Answer(question.ID, true); err == nil {
		t.Error("a request that nobody waits for was approved")
	}
	if left, _ := os.ReadDir(desk.dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestSampleOpens(t *testing.T) {
	request, err := readRequest("../../../testdata/formats/approval-1.json")
	if err != nil || request.ID != "k3v7q2mz" || !strings.Contains(request.String(), `wants to run "git push"`) {
		t.Errorf("got %v, %v", request, err)
	}
}
