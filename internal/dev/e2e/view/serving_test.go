package view

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"runtime"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

// A tab asks the live page's server as its script would.
type tab struct {
	t             *testing.T
	origin, token string
}

func newTab(t *testing.T, reply harness.Reply) tab {
	t.Helper()
	address, err := url.Parse(strings.Trim(reply.Value(), `"`))
	if err != nil || address.Hostname() != "127.0.0.1" {
		t.Fatalf("not a loopback URL: %s", reply.Text())
	}
	return tab{t, "http://" + address.Host, address.Query().Get("token")}
}

func (b tab) ask(method, path string, headers ...string) (status int, body string) {
	b.t.Helper()
	request, err := http.NewRequestWithContext(b.t.Context(), method, b.origin+path, nil)
	if err != nil {
		b.t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+b.token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		b.t.Fatal(err)
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

func (b tab) session() string {
	b.t.Helper()
	var news struct{ Session struct{ ID string } }
	if _, body := b.ask("GET", "/news"); json.Unmarshal([]byte(body), &news) != nil || news.Session.ID == "" {
		b.t.Fatalf("no session in %s", body)
	}
	return news.Session.ID
}

func TestWhoMayAsk(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	elsewhere := m.Serve("--cwd", m.Temp)
	foreign := newTab(t, elsewhere.Must("print('private'); amkernel.view(open=False)"))
	c := m.Serve("--keep", "nothing")
	c.Must("print('private')")
	b := newTab(t, c.Must("amkernel.view(open=False)"))
	session := b.session()

	for _, row := range []struct {
		method, path string
		headers      []string
		status       int
	}{
		{"GET", "/news", []string{"Origin", b.origin}, 200},
		{"GET", "/news", []string{"Host", strings.Replace(b.origin, "http://127.0.0.1", "localhost", 1)}, 200},
		{"GET", "/export/" + session + "/html", nil, 200},
		{"GET", "/", nil, 403},
		{"GET", "/news", []string{"Authorization", ""}, 403},
		{"GET", "/news", []string{"Authorization", "Bearer " + foreign.token}, 403},
		{"GET", "/export/" + session + "/html", []string{"Authorization", ""}, 403},
		{"GET", "/news", []string{"Host", "rebound.invalid"}, 403},
		{"GET", "/news", []string{"Origin", foreign.origin}, 403},
		{"GET", "/news", []string{"Origin", "null"}, 403},
		{"POST", "/news", nil, 405},
		{"GET", "/news?session=" + foreign.session(), nil, 404},
		{"GET", "/export/" + foreign.session() + "/html", nil, 404},
		{"GET", "/export/" + session + "/exe", nil, 404},
		{"GET", "/blob/" + session + ".1/..%2F..%2Fsession.json", nil, 404},
	} {
		status, body := b.ask(row.method, row.path, row.headers...)
		if status != row.status || strings.Contains(body, "private") != (status == 200) {
			t.Errorf("%s %s with %q: got %d %.200s", row.method, row.path, row.headers, status, body)
		}
	}
}

func TestSandboxedKernelSeesOnlyItself(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	if _, stderr, status := m.Run("exec", "--sandbox", "workspace", "1"); status != 0 {
		t.Skipf("there is no sandbox here: %s", stderr)
	}
	unconfined := newTab(t, m.Serve().Must("amkernel.view(open=False)")).session()
	b := newTab(t, m.Serve("--sandbox", "workspace").Must("amkernel.view(open=False)"))
	status, _ := b.ask("GET", "/news?session="+unconfined)
	if _, list := b.ask("GET", "/sessions"); status != 404 || strings.Contains(list, unconfined) || !strings.Contains(list, b.session()) {
		t.Errorf("got %d for the other session, and the list %s", status, list)
	}
}

func TestOpeningTheBrowser(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for a browser is a shell script")
	}
	m := notingBrowser(harness.NewMachine(t))
	c := m.Serve()
	address := c.Must("amkernel.view()").Value()
	harness.Eventually(t, "the browser has the URL", func() bool { return `"`+opened(m)+`"` == address })
	c.Equal("amkernel.view(open=False)", address)

	m.Env = append(m.Env, "BROWSER="+m.Home+"/absent")
	harness.Contains(t, m.Serve().Must("amkernel.view()").Notice(), "No browser was opened", "absent")
	if _, stderr, status := m.Run("view", "--session", "nosuch"); status == 0 || !strings.Contains(stderr, "amkernel history") {
		t.Errorf("an unknown session gave %d, %s", status, stderr)
	}
}

func TestAppOnlyWhereAskedAndNegotiated(t *testing.T) {
	t.Parallel()
	apps := harness.Args{"extensions": harness.Args{"io.modelcontextprotocol/ui": harness.Args{"mimeTypes": []string{"text/html;profile=mcp-app"}}}}
	for _, row := range []struct {
		flag, revision string
		capabilities   harness.Args
		offered        bool
	}{
		{"--app=false", "2025-11-25", apps, false},
		{"--app", "2025-11-25", harness.Args{}, false},
		{"--app", "2025-11-25", apps, true},
		{"--app", "2026-07-28", apps, true},
	} {
		c := harness.NewMachine(t).Start("serve", row.flag)
		if row.revision == "2026-07-28" {
			c.UseStateless("claude-ai", row.capabilities)
		} else {
			c.Initialize("claude-ai", row.revision, row.capabilities)
		}
		tools := c.Request("tools/list", harness.Args{}).Line
		for sign, line := range map[string]string{
			`"resourceUri":"ui://`: tools,
			`"uri":"ui://`:         c.Request("resources/list", harness.Args{}).Line,
			`"[view`:               c.Exec("display('<b>x</b>', mime_type='text/html')").Line,
		} {
			if strings.Contains(line, sign) != row.offered {
				t.Errorf("%+v: %.600s", row, line)
			}
		}
		if plain := c.Exec("print(1)").Line; strings.Count(tools, `"inputSchema"`) != 1 || strings.Contains(plain, "[view ") {
			t.Errorf("want one tool, and no tag on plain text: %s", plain)
		}
	}
}
