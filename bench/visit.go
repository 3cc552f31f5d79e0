package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	"davit.dev/davit/test/rig"
)

const (
	// patience only ends a wait that would otherwise never end.
	patience = time.Minute
	// pause lets what came before a short measurement end.
	pause = 250 * time.Millisecond
)

// visit times a whole page, fetched from addr on a new connection.
func visit(addr, url, text string) (elapsed, error) {
	visitor := rig.Server{Client: &http.Client{Timeout: patience, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return dialWhenOpen(addr) },
	}}}
	began := time.Now()
	err := fetchPage(&visitor, url, text)
	return since(began), err
}

// dialWhenOpen retries only the connection, which takes next to nothing from a server that is starting.
func dialWhenOpen(addr string) (net.Conn, error) {
	for began := time.Now(); ; time.Sleep(time.Millisecond) {
		conn, err := net.Dial("tcp", addr)
		if !errors.Is(err, syscall.ECONNREFUSED) || time.Since(began) > patience {
			return conn, err
		}
	}
}

// fetchPage fails unless the page has some text.
func fetchPage(server *rig.Server, url, text string) error {
	resp, err := server.Get(url)
	if err == nil && (resp.Status != http.StatusOK || !strings.Contains(resp.Body, text)) {
		err = fmt.Errorf("%s answered %d without %q: %.200s", url, resp.Status, text, resp.Body)
	}
	return err
}
