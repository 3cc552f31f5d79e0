package static

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// formCache keeps compressed forms from one build to the next. Each ends in a checksum, so one
// that a crash cut short is made again. An empty form says that the encoding saves nothing.
type formCache struct {
	dir  string
	used sync.Map // of names
}

func formName(hash string, e encoding) string { return fmt.Sprintf("%s.%s%d", hash, e, level) }

// fill makes sure that the cache will hold a form of data by the time all calls have returned.
func (c *formCache) fill(hash string, e encoding, data []byte) error {
	name := formName(hash, e)
	if _, taken := c.used.LoadOrStore(name, true); taken {
		return nil
	}
	if _, err := c.read(hash, e); err == nil {
		return nil
	}
	form, err := e.compress(data)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(form)
	return os.WriteFile(filepath.Join(c.dir, name), append(form, sum[:]...), 0o600)
}

func (c *formCache) read(hash string, e encoding) ([]byte, error) {
	name := filepath.Join(c.dir, formName(hash, e))
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	end := max(len(data)-sha256.Size, 0)
	if sum := sha256.Sum256(data[:end]); !bytes.Equal(sum[:], data[end:]) {
		return nil, fmt.Errorf("%s is damaged", name)
	}
	return data[:end], nil
}

// prune deletes the forms that this build had no use for.
func (c *formCache) prune() error {
	entries, err := os.ReadDir(c.dir)
	for _, entry := range entries {
		if _, ok := c.used.Load(entry.Name()); !ok {
			err = errors.Join(err, os.RemoveAll(filepath.Join(c.dir, entry.Name())))
		}
	}
	return err
}
