// Polyglot is an app that speaks HTTP/1.1, h2c, gRPC and WebSocket on one port. Given the argument
// "grpc", it is a plain gRPC server.
package main

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/gorilla/websocket"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
)

func main() {
	listener, err := net.Listen("tcp", net.JoinHostPort(os.Getenv("HOST"), os.Getenv("PORT")))
	if err != nil {
		log.Fatal(err)
	}
	rpc := grpc.NewServer(grpc.UnknownServiceHandler(echoCall))
	healthpb.RegisterHealthServer(rpc, health.NewServer())
	if slices.Contains(os.Args, "grpc") {
		log.Fatal(rpc.Serve(listener))
	}
	http.Handle("/test.Echo/", rpc)
	http.HandleFunc("/pid", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, os.Getpid()) })
	http.HandleFunc("/proto", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Proto) })
	http.HandleFunc("/socket", echoSocket)
	http.HandleFunc("/drip", drip)
	http.HandleFunc("/flood", flood)
	http.HandleFunc("/upload", upload)
	server := http.Server{Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	log.Fatal(server.Serve(listener))
}

func echoCall(_ any, stream grpc.ServerStream) (err error) {
	for message := new(healthpb.HealthCheckRequest); err == nil; {
		if err = stream.RecvMsg(message); err == nil {
			err = stream.SendMsg(message)
		}
	}
	return err
}

func echoSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer conn.NetConn().Close()
	for {
		kind, message, err := conn.ReadMessage()
		if err != nil || conn.WriteMessage(kind, message) != nil {
			return
		}
	}
}

// drip sends the query as headers, then a line at once and another at each SIGUSR2.
func drip(w http.ResponseWriter, r *http.Request) {
	for name, values := range r.URL.Query() {
		w.Header()[name] = values
	}
	more := make(chan os.Signal, 1)
	signal.Notify(more, syscall.SIGUSR2)
	defer signal.Stop(more)
	for {
		fmt.Fprintln(w, "ping")
		w.(http.Flusher).Flush()
		select {
		case <-more:
		case <-r.Context().Done():
			return
		}
	}
}

// flood sends a GiB, which is more than any buffers on the way can take.
func flood(w http.ResponseWriter, _ *http.Request) {
	block := bytes.Repeat([]byte("x"), 1<<20)
	for range 1024 {
		if _, err := w.Write(block); err != nil {
			return
		}
	}
}

// upload sends its headers once it has a MiB, and at the end the body's size and checksum.
func upload(w http.ResponseWriter, r *http.Request) {
	response, sum := http.NewResponseController(w), crc32.NewIEEE()
	_ = response.EnableFullDuplex()
	first, err := io.CopyN(sum, r.Body, 1<<20)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_ = response.Flush()
	rest, _ := io.Copy(sum, r.Body)
	fmt.Fprint(w, first+rest, sum.Sum32())
}
