package gce

import (
	"context"
	"fmt"
	"strings"

	"github.com/ballast/ballast/internal/lists"
)

type pagedCall[C, R any] interface {
	call[C, R]
	PageToken(string) C
}

// list reads every page. take receives each page, and returns the next page's token.
func list[C pagedCall[C, R], R any](ctx context.Context, what string, c C, take func(R) string) error {
	for seen := map[string]bool{}; ; {
		page, err := read(ctx, c)
		if err != nil {
			return fmt.Errorf("listing %s: %w", what, err)
		}
		token := take(page)
		switch {
		case token == "":
			return nil
		case seen[token]:
			return fmt.Errorf("listing %s: the API returned the same page token twice", what)
		}
		seen[token] = true
		c = c.PageToken(token)
	}
}

// scopes is a page of an aggregated list.
type scopes[S any] struct {
	items       map[string]S
	unreachable []string
	token       string
}

func scopesOf[S any](items map[string]S, unreachable []string, token string) scopes[S] {
	return scopes[S]{items, unreachable, token}
}

// aggregate reads an aggregated list into a slice, keeping what is global or in our region. It notes the zones that
// are unreachable, and fails if another of those scopes is. itemsOf returns a scope's items and its warning code.
func aggregate[C pagedCall[C, R], R, S, T any](
	ctx context.Context, p *Provider, o *observation, what string, c C, into *[]T,
	pageOf func(R) scopes[S], itemsOf func(S) ([]T, string),
) error {
	var unreachable, named []string
	namesEmpty := false
	err := list(ctx, what, c, func(reply R) string {
		page := pageOf(reply)
		for scope, content := range page.items {
			items, warning := itemsOf(content)
			if warning == "UNREACHABLE" {
				unreachable = append(unreachable, scope)
			}
			if zone, isZone := strings.CutPrefix(scope, "zones/"); isZone {
				named, namesEmpty = append(named, zone), namesEmpty || warning == "NO_RESULTS_ON_PAGE"
			}
			if p.isOurScope(scope) {
				*into = append(*into, items...)
			}
		}
		unreachable = append(unreachable, page.unreachable...)
		return page.token
	})
	if err != nil {
		return err
	}
	if namesEmpty {
		o.noteZones(lists.Filter(named, func(zone string) bool { return strings.HasPrefix(zone, p.cloud.Region+"-") }))
	}
	for _, scope := range lists.Filter(unreachable, p.isOurScope) {
		_, zone, isZone := strings.Cut(scope, "zones/")
		if !isZone {
			return fmt.Errorf("listing %s: %s is unreachable, so the list would be incomplete", what, scope)
		}
		o.noteDown(zone)
	}
	return nil
}

func (p *Provider) isOurScope(scope string) bool {
	inRegion := strings.HasSuffix(scope, "regions/"+p.cloud.Region) || strings.Contains(scope, "zones/"+p.cloud.Region+"-")
	return inRegion || strings.HasSuffix(scope, globalScope)
}

func appendPage[T any](all *[]T, items []T, token string) string {
	*all = append(*all, items...)
	return token
}
