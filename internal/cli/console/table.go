package console

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
)

// Table returns rows as aligned columns. An empty cell is a dash, so that columns can be counted.
func Table(rows [][]string) string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(Line(cell), "-")
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush() // A Builder takes every write.
	return b.String()
}

// Field is a labelled value, which may have several lines.
type Field struct {
	Label, Value string
}

// Fields returns the fields that have a value, one below the other.
func Fields(fields []Field) string {
	width := 0
	for _, f := range fields {
		if f.Value != "" {
			width = max(width, len(f.Label))
		}
	}
	var b strings.Builder
	for _, f := range fields {
		label := f.Label + ":"
		for line := range strings.Lines(Printable(f.Value)) {
			fmt.Fprintf(&b, "%-*s  %s\n", width+1, label, strings.TrimSuffix(line, "\n"))
			label = ""
		}
	}
	return b.String()
}
