// Command bareapi runs the embedded API server and nothing else, as the floor for Davit's start.
// It takes a directory, prints a line when it is ready, and stops on an interrupt.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"davit.dev/davit/internal/embedded"
)

func main() {
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(dir string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	server, err := embedded.Start(ctx, embedded.Config{Dir: dir, Namespaces: []string{"default"}})
	if err != nil {
		return err
	}
	fmt.Println("ready")
	<-ctx.Done()
	return server.Close()
}
