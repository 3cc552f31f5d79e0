package etcd

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apiserver/pkg/storage/value"
	"k8s.io/apiserver/pkg/storage/value/encrypt/secretbox"
)

// Key encrypts Secrets at rest.
type Key [32]byte

// ErrWrongKey means that the database was created with another key.
var ErrWrongKey = errors.New("the Secrets were encrypted with another key")

// keyCheck holds an encrypted value, so that a wrong key is found at start and never gets to
// write Secrets beside ones that it cannot read.
const keyCheck = "/davit/key-check"

// transformer writes the format of kube-apiserver's secretbox provider, which leaves room for a
// second key.
func (k Key) transformer() value.Transformer {
	return value.NewPrefixTransformers(ErrWrongKey, value.PrefixTransformer{
		Prefix:      []byte("k8s:enc:secretbox:v1:key1:"),
		Transformer: secretbox.NewSecretboxTransformer(k),
	})
}

func (db *DB) checkKey(ctx context.Context) error {
	stored, err := db.client.KV.Get(ctx, keyCheck)
	if err != nil {
		return fmt.Errorf("read the key check: %w", err)
	}
	if len(stored.Kvs) > 0 {
		if _, _, err := db.secrets.TransformFromStorage(ctx, stored.Kvs[0].Value, value.DefaultContext(keyCheck)); err != nil {
			return ErrWrongKey
		}
		return nil
	}
	sealed, err := db.secrets.TransformToStorage(ctx, []byte(keyCheck), value.DefaultContext(keyCheck))
	if err != nil {
		return fmt.Errorf("encrypt the key check: %w", err)
	}
	if _, err := db.client.Put(ctx, keyCheck, string(sealed)); err != nil {
		return fmt.Errorf("write the key check: %w", err)
	}
	return nil
}
