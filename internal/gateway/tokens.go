package gateway

import (
	"slices"

	"davit.dev/davit/internal/access"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/wire"
)

func describeToken(t access.Token) wire.Token {
	return wire.Token{Name: t.Name, Role: string(t.Role), Namespace: t.Namespace, Created: t.Created}
}

func (g *Gateway) describeServer(r request) (wire.Server, error) {
	return wire.Server{Version: g.Version, Caller: describeToken(access.Token{Identity: r.caller})}, nil
}

func (g *Gateway) listTokens(r request) ([]wire.Token, error) {
	tokens, err := g.Tokens.List(r.Context())
	list := []wire.Token{}
	for _, t := range tokens {
		if r.caller.Check(access.Admin, t.Namespace) == nil {
			list = append(list, describeToken(t))
		}
	}
	return list, err
}

func (g *Gateway) createToken(r request) (wire.Token, error) {
	req, err := decode[wire.Token](r)
	if err != nil {
		return wire.Token{}, err
	}
	id := access.Identity{Name: req.Name, Role: access.Role(req.Role), Namespace: req.Namespace}
	if err = id.Validate(); err == nil {
		err = r.caller.Check(access.Admin, id.Namespace)
	}
	if err == nil && id.Namespace != access.AllNamespaces {
		err = g.ensureNamespace(r.Context(), r.caller, id.Namespace)
	}
	if err != nil {
		return wire.Token{}, err
	}
	token, secret, err := g.Tokens.Create(r.Context(), id)
	created := describeToken(token)
	created.Token = secret
	return created, err
}

func (g *Gateway) revokeToken(r request) (wire.Token, error) {
	tokens, err := g.listTokens(r)
	if err != nil {
		return wire.Token{}, err
	}
	name := r.PathValue("token")
	i := slices.IndexFunc(tokens, func(t wire.Token) bool { return t.Name == name })
	if i < 0 {
		return wire.Token{}, fault.Errorf(fault.NotFound, "there is no token %.70q; see `davit token list`", name)
	}
	return tokens[i], g.Tokens.Revoke(r.Context(), name)
}
