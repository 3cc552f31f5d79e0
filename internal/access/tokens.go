package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"davit.dev/davit/api/spec"
	v1 "davit.dev/davit/api/v1"
	"davit.dev/davit/internal/fault"
)

const (
	// MaxTokens bounds the tokens of a server.
	MaxTokens = 1000
	// OwnerName is the identity of the token in the data directory.
	OwnerName = "owner"

	secretPrefix = "token-"
	tokenPrefix  = "davit_"
)

const secretType corev1.SecretType = "davit.dev/token"

// ErrUnknownToken is returned for a token that was never made, or has been revoked.
var ErrUnknownToken = fault.Errorf("Unauthorized", "the token is missing, wrong or revoked; ask an administrator for one from `davit token create`")

// Token is what is kept of a token. Its secret is not.
type Token struct {
	Identity
	Created time.Time
}

// Tokens keeps a hash of each token in a Secret. A token reads "davit_NAME_RANDOM".
type Tokens struct {
	Client client.Client
	// Owner is the token of whoever can read the data directory. It cannot be revoked.
	Owner string
}

func secretKey(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: v1.SystemNamespace, Name: secretPrefix + name}
}

func digest(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

func tokenOf(s *corev1.Secret) Token {
	return Token{Created: s.CreationTimestamp.Time, Identity: Identity{
		Name: strings.TrimPrefix(s.Name, secretPrefix), Role: Role(s.Data["role"]), Namespace: string(s.Data["namespace"]),
	}}
}

// Authenticate returns the holder of a token.
func (t *Tokens) Authenticate(ctx context.Context, token string) (Identity, error) {
	if token != "" && subtle.ConstantTimeCompare(digest(token), digest(t.Owner)) == 1 {
		return Identity{Name: OwnerName, Role: Admin}, nil
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(token, tokenPrefix), "_")
	if spec.ValidateName(name) != nil {
		return Identity{}, ErrUnknownToken
	}
	var secret corev1.Secret
	if err := t.Client.Get(ctx, secretKey(name), &secret); client.IgnoreNotFound(err) != nil {
		return Identity{}, fmt.Errorf("read a token: %w", err)
	}
	if secret.Type != secretType || subtle.ConstantTimeCompare(digest(token), secret.Data["sha256"]) != 1 {
		return Identity{}, ErrUnknownToken
	}
	return tokenOf(&secret).Identity, nil
}

// Validate reports whether a token may be made for the identity.
func (id Identity) Validate() error {
	err := spec.ValidateName(id.Name)
	switch {
	case err != nil:
	case id.Name == OwnerName:
		err = fmt.Errorf("the name %s is reserved; choose another", id.Name)
	case id.Role.rank() < 0:
		err = fmt.Errorf("%.40q is not a role; use admin, deployer or viewer", id.Role)
	case id.Namespace == v1.SystemNamespace:
		err = errors.New("that namespace is Davit's own; use another")
	case id.Namespace != AllNamespaces:
		err = spec.ValidateNamespace(id.Namespace)
	}
	if err != nil {
		return &fault.Error{Reason: fault.Invalid, Err: err}
	}
	return nil
}

// Create returns a new token for an identity that is valid. It cannot be read again.
func (t *Tokens) Create(ctx context.Context, id Identity) (Token, string, error) {
	if all, err := t.List(ctx); err != nil {
		return Token{}, "", err
	} else if len(all) >= MaxTokens {
		return Token{}, "", fault.Errorf(fault.TooLarge, "the server has its limit of %d tokens; revoke some", MaxTokens)
	}
	token := tokenPrefix + id.Name + "_" + rand.Text()
	secret := &corev1.Secret{Type: secretType, Immutable: new(true), Data: map[string][]byte{
		"sha256": digest(token), "role": []byte(id.Role), "namespace": []byte(id.Namespace),
	}}
	secret.Namespace, secret.Name = v1.SystemNamespace, secretKey(id.Name).Name
	if err := t.Client.Create(ctx, secret); apierrors.IsAlreadyExists(err) {
		return Token{}, "", fault.Errorf(fault.Conflict, "there is a token named %s already; revoke it, or choose another name", id.Name)
	} else if err != nil {
		return Token{}, "", fmt.Errorf("save the token: %w", err)
	}
	return tokenOf(secret), token, nil
}

// List returns the tokens by name.
func (t *Tokens) List(ctx context.Context) ([]Token, error) {
	var secrets corev1.SecretList
	if err := t.Client.List(ctx, &secrets, client.InNamespace(v1.SystemNamespace)); err != nil {
		return nil, fmt.Errorf("list the tokens: %w", err)
	}
	var tokens []Token
	for i := range secrets.Items {
		if secrets.Items[i].Type == secretType {
			tokens = append(tokens, tokenOf(&secrets.Items[i]))
		}
	}
	slices.SortFunc(tokens, func(a, b Token) int { return cmp.Compare(a.Name, b.Name) })
	return tokens, nil
}

// Revoke returns once the token is refused.
func (t *Tokens) Revoke(ctx context.Context, name string) error {
	secret := new(corev1.Secret)
	secret.Namespace, secret.Name = v1.SystemNamespace, secretKey(name).Name
	return client.IgnoreNotFound(t.Client.Delete(ctx, secret))
}
