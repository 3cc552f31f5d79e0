package source

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"davit.dev/davit/internal/fault"
)

// maxGitOutput bounds what is kept of one command's output.
const maxGitOutput = 64 << 10

// credentialHelper answers git from the environment. Git asks it only about the origin that it is
// set for, so unlike an extra header, the password does not follow a redirect to another host.
const credentialHelper = `!f() { test "$1" = get && printf 'username=%s\npassword=%s\n' "$DAVIT_GIT_USERNAME" "$DAVIT_GIT_PASSWORD"; }; f`

// repository runs git for one repository of a clone.
type repository struct {
	clone *clone
	from  location
	env   []string
}

func (c *clone) repository(from location, gitDir, workDir string) (*repository, error) {
	if strings.ContainsAny(from.username+from.password, "\x00\r\n") {
		return nil, fault.Errorf(fault.Invalid, "the git user name or password has a line break in it; correct it")
	}
	gitDir, workDir = filepath.Join(c.scratch, gitDir), filepath.Join(c.scratch, workDir)
	protocols := "http:https:ssh:git"
	if from.protocol == "file" {
		protocols = "file"
	}
	env := []string{
		"GIT_DIR=" + gitDir,
		"GIT_WORK_TREE=" + workDir,
		"GIT_ALLOW_PROTOCOL=" + protocols,
		"GIT_LITERAL_PATHSPECS=1",
		"GIT_TERMINAL_PROMPT=0",
		"GIT_SSH_COMMAND=ssh -o BatchMode=yes -o StrictHostKeyChecking=accept-new -o ConnectTimeout=30",
		// The server's own git settings, stored passwords and .netrc are not for its users.
		"HOME=" + c.scratch,
		"GIT_CONFIG_NOSYSTEM=1",
		"LC_ALL=C", // explain reads git's messages
	}
	for _, name := range []string{
		"PATH", "SSH_AUTH_SOCK", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH",
		"http_proxy", "https_proxy", "all_proxy", "no_proxy", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
	} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}

	config := [][2]string{
		{"core.hooksPath", os.DevNull},
		{"core.fsync", "none"},
		{"fetch.unpackLimit", "1"},
		{"gc.auto", "0"},
		{"maintenance.auto", "false"},
		{"http.lowSpeedLimit", "1"},
		{"http.lowSpeedTime", "120"},
	}
	if strings.HasPrefix(from.protocol, "http") && (from.username != "" || from.password != "") {
		config = append(config, [2]string{"credential." + from.origin + ".helper", credentialHelper})
		env = append(env, "DAVIT_GIT_USERNAME="+from.basicUsername(), "DAVIT_GIT_PASSWORD="+from.password)
	}
	env = append(env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(config)))
	for i, setting := range config {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, setting[1]))
	}
	return &repository{clone: c, from: from, env: env}, os.Mkdir(workDir, 0o700)
}

// checkout fetches ref, without its history, and writes its files.
func (r *repository) checkout(ctx context.Context, ref string) error {
	if _, err := r.git(ctx, ref, "init", "--quiet", "--template="); err != nil {
		return err
	}
	if _, err := r.git(ctx, ref, "fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", r.from.url(), ref); err != nil {
		return err
	}
	if err := r.checkCount(ctx); err != nil {
		return err
	}
	_, err := r.git(ctx, ref, "checkout", "--quiet", "--detach", "FETCH_HEAD")
	return err
}

// checkCount refuses a commit with too many paths. A tiny one can have billions, by naming the same
// directory again and again, and git would list them all in memory before it wrote a file.
func (r *repository) checkCount(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	paths := &pathCounter{max: cloneFactor * int64(r.clone.limits.Files), over: func() { stop(errCloneTooLarge(r.clone.limits)) }}
	// Any other failure recurs, with git's reason, at the checkout.
	_ = r.run(ctx, paths, "ls-tree", "-r", "-t", "-z", "--name-only", "FETCH_HEAD")
	return context.Cause(ctx)
}

// git runs a command that concerns ref, and returns its output or explains its failure.
func (r *repository) git(ctx context.Context, ref string, args ...string) (string, error) {
	var out output
	if err := r.run(ctx, &out, args...); err != nil {
		return "", r.explain(args[0], ref, string(out.data), err)
	}
	return string(out.data), nil
}

func (r *repository) run(ctx context.Context, out io.Writer, args ...string) error {
	return r.clone.run(ctx, append([]string{r.clone.git}, args...), r.clone.scratch, r.env, out)
}

// pathCounter calls over once more than max NUL-ended paths have been written to it.
type pathCounter struct {
	count atomic.Int64
	max   int64
	over  func()
}

func (c *pathCounter) Write(p []byte) (int, error) {
	if c.count.Add(int64(bytes.Count(p, []byte{0}))) > c.max {
		c.over()
	}
	return len(p), nil
}

// output keeps the start of what is written to it.
type output struct {
	mu   sync.Mutex
	data []byte
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.data = append(o.data, p[:min(len(p), maxGitOutput-len(o.data))]...)
	return len(p), nil
}
