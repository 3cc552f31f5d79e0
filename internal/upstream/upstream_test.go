package upstream_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"davit.dev/davit/internal/testenv"
	"davit.dev/davit/internal/upstream"
)

type app struct {
	*httptest.Server
	client         *upstream.Client
	opened, closed atomic.Int32
}

func start(t *testing.T, handle http.HandlerFunc) *app {
	a := &app{Server: httptest.NewUnstartedServer(handle)}
	a.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			a.opened.Add(1)
		case http.StateClosed:
			a.closed.Add(1)
		}
	}
	a.Start()
	t.Cleanup(a.Close)
	a.client = &upstream.Client{Addr: a.Listener.Addr().String()}
	return a
}

func (a *app) do(ctx context.Context, method, path string, body io.Reader) (string, error) {
	req, err := http.NewRequestWithContext(ctx, method, "http://app"+path, body)
	if err != nil {
		return "", err
	}
	resp, err := a.client.RoundTrip(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	return resp.Status[:3] + string(data), err
}

func (a *app) want(t *testing.T, method, path, body, want string) {
	t.Helper()
	if got, err := a.do(t.Context(), method, path, strings.NewReader(body)); got != want || err != nil {
		t.Fatalf("%s %s: got %q, %v; want %q", method, path, got, err, want)
	}
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_, _ = w.Write(append([]byte(r.URL.Path), body...))
}

// raw answers with exactly these bytes, and closes the connection.
func raw(w http.ResponseWriter, response string) {
	conn, _, _ := http.NewResponseController(w).Hijack()
	_, _ = io.WriteString(conn, response)
	conn.Close()
}

func TestAConnectionIsReusedUntilItIdlesOrTheAppClosesIt(t *testing.T) {
	a := start(t, echo)
	a.want(t, "GET", "/a", "", "200/a")
	a.want(t, "HEAD", "/b", "", "200")
	a.want(t, "GET", "/c", "", "200/c")
	if n := a.opened.Load(); n != 1 {
		t.Errorf("%d connections were opened", n)
	}
	a.CloseClientConnections()
	a.want(t, "POST", "/d", "+body", "200/d+body")
	testenv.Eventually(t, "the idle connection is closed", func() bool { return a.closed.Load() == a.opened.Load() })
}

func TestOnlyWhatIsSafeToRepeatIsSentTwice(t *testing.T) {
	for method, want := range map[string]int32{"GET": 2, "POST": 1, "DELETE": 1} {
		var seen atomic.Int32
		a := start(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/drop" {
				seen.Add(1)
				raw(w, "")
			}
		})
		a.want(t, "GET", "/", "", "200")
		if _, err := a.do(t.Context(), method, "/drop", nil); err == nil || errors.Is(err, upstream.ErrNotSent) || seen.Load() != want {
			t.Errorf("%s was seen %d times, and gave %v", method, seen.Load(), err)
		}
	}
}

func TestAClosedPortMeansNotSent(t *testing.T) {
	a := start(t, echo)
	a.want(t, "GET", "/", "", "200/")
	a.Close()
	if _, err := a.do(t.Context(), "POST", "/", strings.NewReader("body")); !errors.Is(err, upstream.ErrNotSent) {
		t.Errorf("got %v", err)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestAnAppMayAnswerBeforeItHasReadTheBody(t *testing.T) {
	a := start(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusRequestEntityTooLarge) })
	if got, err := a.do(t.Context(), "POST", "/", endless{}); got != "413" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCancellingReachesTheApp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	left := make(chan struct{})
	a := start(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
		close(left)
	})
	if _, err := a.do(ctx, "GET", "/", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-left
}

func TestOddResponses(t *testing.T) {
	for response, want := range map[string]string{
		"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok": "200ok",
		"HTTP/1.0 200 OK\r\n\r\nuntil closed":                                            "200until closed",
		"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nshort":                              "unexpected EOF",
		"HTTP/1.1 042 Odd\r\n\r\n":                                                       "not a status",
		"hello\r\n\r\n":                                                                  "malformed",
		"HTTP/1.1 200 OK\r\nBig: " + strings.Repeat("x", upstream.MaxHeaderBytes):        "over the limit",
	} {
		got, err := start(t, func(w http.ResponseWriter, _ *http.Request) { raw(w, response) }).do(t.Context(), "GET", "/", nil)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%.40q: got %q, want %q", response, got, want)
		}
	}
}

func TestBytesAfterAResponseNeverAnswerTheNextRequest(t *testing.T) {
	a := start(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/twice" {
			echo(w, r)
			return
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		t.Cleanup(func() { conn.Close() })
		_, _ = io.WriteString(conn, strings.Repeat("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nstale", 2))
	})
	a.want(t, "GET", "/twice", "", "200stale")
	a.want(t, "GET", "/next", "", "200/next")
}

func TestAnUpgradeKeepsWhatCameWithItsResponse(t *testing.T) {
	a := start(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\nhello ")
		_, _ = io.Copy(conn, buffered)
	})
	resp, err := a.client.RoundTrip(httptest.NewRequest(http.MethodGet, "http://app/", nil))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	_, _ = io.WriteString(resp.Body.(io.Writer), "again\n")
	if line, err := bufio.NewReader(resp.Body).ReadString('\n'); line != "hello again\n" {
		t.Errorf("got %q, %v", line, err)
	}
}
