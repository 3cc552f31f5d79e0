package logs_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"davit.dev/davit/internal/logs"
)

// perSegment is a little under the number of numbered lines that fill a segment.
const perSegment = logs.SegmentSize / 1100

func numbered(from, to int) []string {
	var lines []string
	for i := from; i < to; i++ {
		lines = append(lines, fmt.Sprintf("%-1000d", i))
	}
	return lines
}

// follow passes on a log's lines one by one, and closes the channel when Read returns.
func follow(t *testing.T, s *logs.Store, opts logs.Options) <-chan string {
	texts := make(chan string)
	go func() {
		defer close(texts)
		err := s.Read(t.Context(), "run", opts, func(lines []logs.Line) error {
			for _, line := range lines {
				texts <- line.Text
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	}()
	return texts
}

// take returns the next n lines, or all the rest if n is negative.
func take(texts <-chan string, n int) []string {
	var got []string
	for text := range texts {
		if got = append(got, text); len(got) == n {
			break
		}
	}
	return got
}

func TestFollowerSeesALogFromBeforeItExistsThroughRotations(t *testing.T) {
	s, stop := logs.NewStore(t.TempDir()), make(chan struct{})
	texts := follow(t, s, logs.Options{Follow: stop})
	for i := range 7 {
		w, lines := open(t, s, "run"), numbered(i*perSegment/2, (i+1)*perSegment/2)
		write(t, w, strings.Join(lines, "\n"))
		must(t, w.Close())
		expect(t, take(texts, len(lines)), lines...)
	}
	write(t, open(t, s, "run"), "the\nrest\n")
	close(stop)
	expect(t, take(texts, -1), "the", "rest")
}

func TestSlowFollowerIsToldOfAGapAndHoldsUpNobody(t *testing.T) {
	s, stop := logs.NewStore(t.TempDir()), make(chan struct{})
	w := open(t, s, "run")
	write(t, w, "a\nb\nc\n")
	texts := follow(t, s, logs.Options{Tail: 2, Follow: stop})
	expect(t, take(texts, 1), "b")
	write(t, w, strings.Join(numbered(0, 3*perSegment), "\n")+"\n")
	close(stop)
	expect(t, take(texts, 2), "c", "the log grew faster than it was read, so lines are missing here")
	expect(t, take(texts, -1), read(t, s, "run", 0)...)
}

func TestFollowerGoesOnToTheLogThatReplacesARemovedOne(t *testing.T) {
	s, stop := logs.NewStore(t.TempDir()), make(chan struct{})
	texts := follow(t, s, logs.Options{Follow: stop})
	write(t, open(t, s, "run"), "a long first attempt\n")
	expect(t, take(texts, 1), "a long first attempt")
	must(t, s.Remove("run"))
	write(t, open(t, s, "run"), "second\n")
	close(stop)
	expect(t, take(texts, -1), "second")
}

func TestWritersThatShareALogKeepTheirLinesWholeAndInOrder(t *testing.T) {
	s, stop := logs.NewStore(t.TempDir()), make(chan struct{})
	texts := follow(t, s, logs.Options{Follow: stop})
	var want []string
	for i := range 2000 {
		want = append(want, strconv.Itoa(i))
	}
	var writers sync.WaitGroup
	for _, id := range []string{"a", "b", "c"} {
		w := open(t, s, "run")
		writers.Go(func() {
			for _, text := range want {
				write(t, w, id)
				write(t, w, text+"\n")
			}
		})
	}
	writers.Wait()
	close(stop)
	got := map[byte][]string{}
	for text := range texts {
		got[text[0]] = append(got[text[0]], text[1:])
	}
	expect(t, slices.Concat(got['a'], got['b'], got['c']), slices.Repeat(want, 3)...)
}

func TestReadEndsThoughTheLogKeepsGrowing(t *testing.T) {
	s := logs.NewStore(t.TempDir())
	w, batches := open(t, s, "run"), 0
	write(t, w, "a\n")
	must(t, s.Read(t.Context(), "run", logs.Options{}, func([]logs.Line) error {
		write(t, w, "more\n")
		if batches++; batches > 1 {
			return errors.New("read past the end")
		}
		return nil
	}))
}

func TestFollowingEndsWithItsContextOrItsReceiver(t *testing.T) {
	s, cause := logs.NewStore(t.TempDir()), errors.New("the client left")
	write(t, open(t, s, "run"), "a\n")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	for _, yield := range []func([]logs.Line) error{
		func([]logs.Line) error { return cause },
		func([]logs.Line) error { cancel(cause); return nil },
	} {
		if err := s.Read(ctx, "run", logs.Options{Follow: make(chan struct{})}, yield); !errors.Is(err, cause) {
			t.Errorf("got %v", err)
		}
	}
}
