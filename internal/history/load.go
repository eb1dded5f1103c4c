package history

import (
	"fmt"
	"strings"
	"time"

	"amkernel/internal/output/record"
)

// Previous is the name of the last state of a kernel before its present session.
const Previous = "previous"

// A Seeker is a kernel that looks for something in the store.
type Seeker struct {
	Workspace, Kernel string
	Session           string // its present one, if it has any
	Python            string // that it would load into
}

// Resolve returns the session that Previous, or the id of a session or of one of its cells, stands for.
func (s *Store) Resolve(name string, seeker Seeker) (*Session, error) {
	if name == Previous {
		if session := s.Previous(seeker); session != nil {
			return session, nil
		}
		return nil, fmt.Errorf("the kernel %q has no previous session in this workspace%s", seeker.Kernel, s.offers(seeker))
	}
	id, _ := record.SplitID(name)
	session, err := s.Find(id)
	if session == nil || !s.Reaches(session, seeker) {
		return nil, fmt.Errorf("%w as %q%s", ErrUnknown, id, s.offers(seeker))
	}
	return session, err
}

// Load is Resolve, CheckTerms and UseState.
func (s *Store) Load(name string, seeker Seeker) (saved Saved, path string, done func(), err error) {
	session, err := s.Resolve(name, seeker)
	if err == nil {
		err = session.CheckTerms(seeker)
	}
	if err != nil {
		return saved, "", nil, err
	}
	if saved, path, done, err = session.UseState(); err != nil {
		return saved, "", nil, fmt.Errorf("%w; `%%history %s` shows its cells%s", err, session.ID, s.offers(seeker))
	}
	if name != Previous && name != session.ID && name != saved.Record {
		done()
		return saved, "", nil, fmt.Errorf("of session %s only the last state is kept, that of execution %d, which %q names", session.ID, saved.Execution, session.ID)
	}
	return saved, path, done, nil
}

// offers lists the other sessions whose variables are kept, as the end of a message.
func (s *Store) offers(seeker Seeker) string {
	const most = 5
	var found []string
	for session := range s.Sessions(seeker.Workspace) {
		if _, saved := session.Saved(); saved && session.ID != seeker.Session && s.Reaches(session, seeker) {
			if found = append(found, fmt.Sprintf("%s (kernel %s, %s)", session.ID, session.Kernel, Ago(session.Updated))); len(found) == most {
				break
			}
		}
	}
	if found == nil {
		return ""
	}
	return "; the sessions with saved variables are " + strings.Join(found, ", ")
}

// Ago says roughly how long ago something was.
func Ago(then time.Time) string {
	switch since := time.Since(then); {
	case since < time.Minute:
		return "just now"
	case since < time.Hour:
		return Count(int(since.Minutes()), "minute") + " ago"
	case since < 48*time.Hour:
		return Count(int(since.Hours()), "hour") + " ago"
	default:
		return Count(int(since.Hours()/24), "day") + " ago"
	}
}

// Count gives "1 cell" or "2 cells".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
