package build_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"davit.dev/davit/internal/testenv"
)

const handler = `
const ended = new Set();
export default {
  async fetch(request) {
    switch (new URL(request.url).pathname) {
      case "/echo":
        return new Response(request.body);
      case "/cookies":
        return new Response(null, { status: 204, headers: [["set-cookie", "a=1"], ["set-cookie", "b=2"]] });
      case "/endless":
        request.signal.onabort = () => ended.add("aborted");
        return new Response(new ReadableStream({
          pull: (c) => c.enqueue(new Uint8Array(1 << 16)),
          cancel: () => void ended.add("cancelled"),
        }));
      case "/ended":
        return new Response([...ended].sort().join());
      case "/nibble":
        await request.body.getReader().read();
        return new Response("enough");
      case "/broken":
        return new Response(new ReadableStream({
          start: (c) => c.enqueue(new Uint8Array(1)),
          pull: (c) => setImmediate(() => c.error(new Error("on purpose"))),
        }));
      case "/throw":
        throw new Error("on purpose");
    }
    return new Response(request.url);
  },
};`

type server struct {
	cmd     *exec.Cmd
	address string
}

func serve(t *testing.T) server {
	t.Helper()
	testenv.Tool(t, "node")
	job := builtJob(t, files{
		"package.json":          `{"type": "module", "dependencies": {"@tanstack/react-start": "1"}}`,
		"dist/server/server.js": handler,
	}, ".")
	cmd := startCommand(t, job, run(t, job))
	cmd.Env = append(cmd.Environ(), "HOST=127.0.0.1", "PORT=0")
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // The test's context has killed it by now.
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return server{cmd, strings.TrimSpace(strings.TrimPrefix(line, "Listening on "))}
}

type reply struct {
	status int
	header http.Header
	body   io.ReadCloser
}

// post sends a request as the router would for a visitor of https://shop.test.
func (s server) post(t *testing.T, path string, body io.Reader) reply {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+s.address+path, body)
	if err != nil {
		t.Fatal(err)
	}
	req.Host = "shop.test"
	req.Header.Set("X-Forwarded-Proto", "https")
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { res.Body.Close() })
	return reply{res.StatusCode, res.Header, res.Body}
}

func (r reply) text(t *testing.T) string {
	t.Helper()
	data, err := io.ReadAll(r.body)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestHandlerServer(t *testing.T) {
	s := serve(t)

	t.Run("gives the URL that the visitor used", func(t *testing.T) {
		if got := s.post(t, "//a/b?c=d", nil).text(t); got != "https://shop.test//a/b?c=d" {
			t.Errorf("got %q", got)
		}
	})
	t.Run("keeps cookies apart", func(t *testing.T) {
		if got := s.post(t, "/cookies", nil).header["Set-Cookie"]; !slices.Equal(got, []string{"a=1", "b=2"}) {
			t.Errorf("got %q", got)
		}
	})
	t.Run("carries large bodies whole", func(t *testing.T) {
		sent := strings.Repeat("0123456789", 1<<20)
		if got := s.post(t, "/echo", strings.NewReader(sent)).text(t); got != sent {
			t.Errorf("got %d bytes that differ from the %d sent", len(got), len(sent))
		}
	})
	t.Run("stops the handler when the visitor leaves", func(t *testing.T) {
		s.post(t, "/endless", nil).body.Close()
		testenv.Eventually(t, "the handler is told", func() bool { return s.post(t, "/ended", nil).text(t) == "aborted,cancelled" })
	})
	t.Run("reports failures and lives on", func(t *testing.T) {
		if _, err := io.ReadAll(s.post(t, "/broken", nil).body); err == nil {
			t.Error("a broken response looked complete")
		}
		if r := s.post(t, "/throw", nil); r.status != http.StatusInternalServerError || r.text(t) != "" {
			t.Errorf("got status %d", r.status)
		}
	})
	t.Run("reuses a connection after an unread body", func(t *testing.T) {
		conn, err := net.Dial("tcp", s.address)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		upload := " HTTP/1.1\r\nHost: a\r\nContent-Length: 1000000\r\n\r\n" + strings.Repeat("a", 1_000_000)
		if _, err := io.WriteString(conn, "POST /nibble"+upload+"POST /ignore"+upload+"GET /last HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n"); err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(conn); !strings.Contains(string(got), "http://a/last") {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestHandlerServerStreamsBothWaysThroughSIGTERM(t *testing.T) {
	s := serve(t)
	body, upload := io.Pipe()
	context.AfterFunc(t.Context(), func() { upload.CloseWithError(t.Context().Err()) })
	echo := bufio.NewReader(s.post(t, "/echo", body).body)
	exchange := func(line string) {
		t.Helper()
		if _, err := io.WriteString(upload, line); err != nil {
			t.Fatal(err)
		}
		if got, err := echo.ReadString('\n'); got != line {
			t.Fatalf("got %q, %v; want %q", got, err, line)
		}
	}

	exchange("before\n")
	if err := s.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "the port is closed", func() bool {
		conn, err := net.Dial("tcp", s.address)
		return err != nil || conn.Close() != nil
	})
	exchange("after\n")
	if err := upload.Close(); err != nil {
		t.Fatal(err)
	}
	if err := s.cmd.Wait(); err != nil {
		t.Errorf("the server did not exit cleanly: %v", err)
	}
}
