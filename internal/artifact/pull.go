package artifact

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"davit.dev/davit/internal/archive"
	"davit.dev/davit/internal/fault"
)

// pull writes an artifact's files under root.
func (r Repository) pull(ctx context.Context, digest string, root *os.Root) (cfg Config, err error) {
	defer func() {
		if e, ok := errors.AsType[*transport.Error](err); ok && e.StatusCode == http.StatusNotFound {
			err = fault.Errorf(fault.NotFound, "all or part of it is not in the repository %s; deploy with --rebuild", r.Name)
		}
	}()
	d, err := r.download()
	if err != nil {
		return cfg, err
	}
	manifest, err := d.manifest(ctx, digest)
	if err != nil {
		return cfg, err
	}
	err = d.blob(ctx, manifest.Config, func(blob io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(blob, MaxConfigBytes+1))
		if err == nil {
			cfg, err = decodeConfig(data)
		}
		return err
	})
	if err != nil {
		return cfg, err
	}

	unpacker := archive.NewUnpacker(root, archive.Limits{Files: MaxFiles, Bytes: MaxBytes})
	defer unpacker.Close()
	for _, layer := range manifest.Layers {
		if r.Shared != "" && layer.Annotations[titleAnnotation] == DependenciesLayer {
			err = r.unpackDependencies(ctx, d, layer, unpacker)
		} else {
			err = d.blob(ctx, layer, func(blob io.Reader) error { return unpacker.Unpack(ctx, blob) })
		}
		if err != nil {
			return cfg, err
		}
	}
	return cfg, unpacker.Finish()
}

type download struct {
	puller *remote.Puller
	repo   name.Repository
}

func (r Repository) download() (download, error) {
	repo, options, err := r.remote()
	if err != nil {
		return download{}, err
	}
	puller, err := remote.NewPuller(options...)
	return download{puller, repo}, err
}

func (d download) manifest(ctx context.Context, digest string) (*v1.Manifest, error) {
	desc, err := d.puller.Get(ctx, d.repo.Digest(digest))
	if err != nil {
		return nil, err
	}
	manifest, err := v1.ParseManifest(bytes.NewReader(desc.Manifest))
	if err != nil || manifest.Config.MediaType != configMediaType {
		return nil, fault.Errorf(fault.Invalid, "it was not built by Davit; deploy the app from its source")
	}
	if len(manifest.Layers) > MaxLayers {
		return nil, errTooManyLayers()
	}
	return manifest, nil
}

// blob hands a blob to read, which must read to the end: that is where a wrong digest is reported.
func (d download) blob(ctx context.Context, desc v1.Descriptor, read func(io.Reader) error) error {
	layer, err := d.puller.Layer(ctx, d.repo.Digest(desc.Digest.String()))
	if err != nil {
		return err
	}
	blob, err := layer.Compressed()
	if err != nil {
		return err
	}
	defer blob.Close()
	return read(blob)
}
