package framework

import (
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"regexp"
	"strings"
)

// maxJarIndex bounds the end of a jar that is read for its list of files: about 150,000 of them.
const maxJarIndex = 16 << 20

var mainClass = regexp.MustCompile(`(?im)^Main-Class: `)

// hasMainClass reports whether "java -jar" can run a file.
func hasMainClass(fsys fs.FS, name string) (bool, error) {
	jar, err := openJar(fsys, name)
	if err != nil {
		return false, err
	}
	for _, f := range jar.File {
		if strings.EqualFold(f.Name, "META-INF/MANIFEST.MF") {
			r, err := f.Open()
			if err != nil {
				return false, err
			}
			manifest, err := io.ReadAll(io.LimitReader(r, maxManifestSize))
			return mainClass.Match(manifest), errors.Join(err, r.Close())
		}
	}
	return false, nil
}

func openJar(fsys fs.FS, name string) (*zip.Reader, error) {
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return nil, err
	}
	f := streamedFile{fsys: fsys, name: name, tailAt: max(0, info.Size()-maxJarIndex)}
	tail := make([]byte, info.Size()-f.tailAt)
	if _, err := f.stream(tail, f.tailAt); err != nil {
		return nil, err
	}
	f.tail = tail
	return zip.NewReader(&f, info.Size())
}

// A streamedFile gives random access to a source's file, which can only be read from its start.
// The end is kept in memory, as that is where a zip is read most.
type streamedFile struct {
	fsys   fs.FS
	name   string
	tail   []byte
	tailAt int64
	passes int
}

func (f *streamedFile) ReadAt(p []byte, offset int64) (int, error) {
	if offset < f.tailAt {
		return f.stream(p, offset)
	}
	n := copy(p, f.tail[min(offset-f.tailAt, int64(len(f.tail))):])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (f *streamedFile) stream(p []byte, offset int64) (int, error) {
	const maxPasses = 300 // enough to read the largest manifest a buffer at a time
	if f.passes++; f.passes > maxPasses {
		return 0, errors.New("its list of files is too long")
	}
	r, err := f.fsys.Open(f.name)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	if _, err := io.CopyN(io.Discard, r, offset); err != nil {
		return 0, err
	}
	return io.ReadFull(r, p)
}
