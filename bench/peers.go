package main

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"davit.dev/davit/test/rig"
)

// idleConnections to the upstream are enough that no peer has to reconnect under load.
const idleConnections = 2 * clients

// peer is another proxy, set to send one host to one upstream. It listens only on loopback, has no
// admin endpoint and calls nothing else.
type peer struct {
	name string
	// command writes the configuration in dir.
	command func(dir string, r route) (*exec.Cmd, error)
}

// route is what a peer is to do. Without accessLog, a file's path, it logs no requests.
type route struct{ listen, host, upstream, accessLog string }

func peers() []peer { return []peer{{"Caddy", caddy}, {"Traefik", traefik}} }

func (p peer) start(parent string, r route) (_ *program, err error) {
	dir, err := os.MkdirTemp(parent, p.name)
	if err != nil {
		return nil, err
	}
	if r.listen, err = rig.FreeAddress(); err != nil {
		return nil, err
	}
	cmd, err := p.command(dir, r)
	if err != nil {
		return nil, err
	}
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir}
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	started := &program{cmd: cmd, addr: r.listen}
	// Traefik listens before it has its routes.
	for began := time.Now(); ; time.Sleep(pause) {
		if _, err = visit(r.listen, "http://"+r.host, replyBody()); err == nil {
			return started, nil
		}
		if time.Since(began) > patience {
			started.stop()
			return nil, fmt.Errorf("%s: %w\n%s", p.name, err, &output)
		}
	}
}

func caddy(dir string, r route) (*exec.Cmd, error) {
	var log string
	if r.accessLog != "" {
		log = fmt.Sprintf("log {\n output file %q {\n roll_disabled\n }\n }", r.accessLog)
	}
	_, port, err := net.SplitHostPort(r.listen)
	config := fmt.Sprintf(`{
	admin off
	auto_https off
	persist_config off
	default_bind 127.0.0.1
}
http://%s:%s {
	reverse_proxy %s {
		transport http {
			keepalive_idle_conns_per_host %d
			compression off
		}
	}
	%s
}
`, r.host, port, r.upstream, idleConnections, log)
	file := filepath.Join(dir, "Caddyfile")
	return exec.Command("caddy", "run", "--config", file), errors.Join(err, os.WriteFile(file, []byte(config), 0o644))
}

func traefik(dir string, r route) (*exec.Cmd, error) {
	static, dynamic := filepath.Join(dir, "static.yaml"), filepath.Join(dir, "dynamic.yaml")
	config := fmt.Sprintf(`global: {checkNewVersion: false, sendAnonymousUsage: false}
entryPoints: {web: {address: %q}}
serversTransport: {maxIdleConnsPerHost: %d}
providers: {file: {filename: %q, watch: false}}
`, r.listen, idleConnections, dynamic)
	if r.accessLog != "" {
		// Buffered, because Davit too writes its log off the request's path.
		config += fmt.Sprintf("accessLog: {filePath: %q, bufferingSize: 1000}\n", r.accessLog)
	}
	routes := fmt.Sprintf(`http:
  routers: {app: {rule: 'Host("%s")', service: app}}
  services: {app: {loadBalancer: {servers: [{url: "http://%s"}]}}}
`, r.host, r.upstream)
	err := errors.Join(os.WriteFile(static, []byte(config), 0o644), os.WriteFile(dynamic, []byte(routes), 0o644))
	return exec.Command("traefik", "--configFile", static), err
}
