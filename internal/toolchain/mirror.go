package toolchain

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	goruntime "runtime"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/dustin/go-humanize"
)

// Values of [Catalog.NodeMirror].
const (
	DefaultNodeMirror = "https://nodejs.org/dist"
	MirrorOff         = "off"
)

const (
	// indexTimeout is short because a controller waits for it.
	indexTimeout = 10 * time.Second
	// indexLifetime is how long the list of releases is used before it is fetched again.
	indexLifetime = time.Hour
	// maxListBytes bounds index.json and SHASUMS256.txt.
	maxListBytes = 8 << 20
)

// A mirror is a site with Node's official builds.
type mirror struct{ base *url.URL }

func (c *Catalog) mirror() (mirror, error) {
	if c.NodeMirror == "" || c.NodeMirror == MirrorOff || c.cacheDir == "" {
		return mirror{}, errors.New("downloads are off")
	}
	base, err := url.Parse(c.NodeMirror)
	if err != nil || base.Host == "" || base.Scheme != "https" && base.Scheme != "http" {
		return mirror{}, errors.New("the mirror's address is not an http or https URL")
	}
	return mirror{base}, nil
}

// String leaves out any credentials.
func (m mirror) String() string { return m.base.Scheme + "://" + m.base.Host + m.base.Path }

// get copies a file of at most limit bytes to the writer that open returns, given the file's size
// or -1.
func (m mirror) get(ctx context.Context, name string, limit int64, open func(size int64) io.Writer) (err error) {
	defer func() {
		if e, ok := errors.AsType[*url.Error](err); ok {
			err = e.Err // The rest repeats the URL, with its credentials.
		}
		if err != nil {
			err = fmt.Errorf("fetching %s from %s failed: %w", name, m, err)
		}
	}()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, m.base.JoinPath(name).String(), nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("status %d", resp.StatusCode)
	}
	size := resp.ContentLength
	if size <= limit {
		size, err = io.Copy(open(size), io.LimitReader(resp.Body, limit+1))
	}
	if size > limit {
		return fmt.Errorf("it is over the limit of %s", humanize.IBytes(uint64(limit)))
	}
	return err
}

func (m mirror) list(ctx context.Context, name string) ([]byte, error) {
	var content bytes.Buffer
	err := m.get(ctx, name, maxListBytes, func(int64) io.Writer { return &content })
	return content.Bytes(), err
}

// releases returns those that have a build for this machine, newest first.
func (m mirror) releases(ctx context.Context) ([]release, error) {
	data, err := m.list(ctx, "index.json")
	if err != nil {
		return nil, err
	}
	var entries []struct {
		Version string
		Files   []string
		LTS     json.RawMessage // false, or the line's name
	}
	if err := json.Unmarshal(data, &entries); err != nil {
		return nil, fmt.Errorf("index.json of %s is not a list of releases: %w", m, err)
	}
	listedAs := nodePlatform()
	if arch, ok := strings.CutPrefix(listedAs, "darwin-"); ok {
		listedAs = "osx-" + arch + "-tar"
	}
	var all []release
	for _, e := range entries {
		if v, err := semver.StrictNewVersion(strings.TrimPrefix(e.Version, "v")); err == nil && v.Prerelease() == "" && slices.Contains(e.Files, listedAs) {
			all = append(all, release{version: v, lts: bytes.HasPrefix(e.LTS, []byte(`"`))})
		}
	}
	slices.SortFunc(all, func(a, b release) int { return b.version.Compare(a.version) })
	return all, nil
}

// nodePlatform returns this machine's name in the names of Node's archives.
func nodePlatform() string {
	switch goruntime.GOARCH {
	case "amd64":
		return goruntime.GOOS + "-x64"
	case "arm":
		return goruntime.GOOS + "-armv7l"
	}
	return goruntime.GOOS + "-" + goruntime.GOARCH
}

// An index remembers a mirror's releases.
type index struct {
	// turn is a lock that one can stop waiting for.
	turn     chan struct{}
	releases []release
	fetched  time.Time
}

func (x *index) get(ctx context.Context, m mirror) ([]release, error) {
	ctx, cancel := context.WithTimeout(ctx, indexTimeout)
	defer cancel()
	select {
	case x.turn <- struct{}{}:
		defer func() { <-x.turn }()
	case <-ctx.Done():
		return nil, fmt.Errorf("%s did not answer within %s", m, indexTimeout)
	}
	if time.Since(x.fetched) > indexLifetime {
		releases, err := m.releases(ctx)
		if err != nil {
			return nil, err
		}
		x.releases, x.fetched = releases, time.Now()
	}
	return x.releases, nil
}

// choose returns the mirror's newest long-term release in a range, or else its newest of any kind.
func (c *Catalog) choose(ctx context.Context, wanted versionRange) (release, error) {
	m, err := c.mirror()
	if err != nil {
		return release{}, err
	}
	all, err := c.index.get(ctx, m)
	if err != nil {
		return release{}, err
	}
	for _, v := range []versionRange{{versions: wanted.versions, ltsOnly: true}, wanted} {
		if i := slices.IndexFunc(all, v.admits); i >= 0 {
			return all[i], nil
		}
	}
	return release{}, fmt.Errorf("%s has no such release for %s", m, nodePlatform())
}
