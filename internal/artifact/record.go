package artifact

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const recordName = "record.json"

var errOtherDigest = fmt.Errorf("the record is of something else: %w", fs.ErrNotExist)

// record is written last in a directory, and vouches that its files are whole. Nothing is flushed
// to the disk, which would take longer than unpacking, so it holds only until the machine restarts.
type record[T any] struct {
	Boot   string `json:"boot"`
	Digest string `json:"digest"`
	Value  T      `json:"value"`
}

func writeRecord[T any](dir, digest string, value T) error {
	boot, err := bootID()
	if err != nil {
		return err
	}
	data, err := json.Marshal(record[T]{boot, digest, value})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, recordName), data, 0o600)
}

// readRecord returns [fs.ErrNotExist] unless dir has a record of this digest that still holds.
func readRecord[T any](dir, digest string) (value T, err error) {
	boot, err := bootID()
	if err != nil {
		return value, fmt.Errorf("identify this start of the machine: %v", err) //nolint:errorlint // It must not pass for a missing record.
	}
	data, err := os.ReadFile(filepath.Join(dir, recordName))
	if err != nil {
		return value, err
	}
	var rec record[T]
	if json.Unmarshal(data, &rec) != nil || rec.Boot != boot {
		return value, fs.ErrNotExist
	} else if rec.Digest != digest {
		return value, errOtherDigest
	}
	return rec.Value, nil
}
