package conformance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ballast/ballast"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/sandbox"
	"github.com/ballast/ballast/internal/sandbox/calls"
	"github.com/ballast/ballast/internal/sandbox/world"
)

type tagSet = map[string]string

func tagScenarios() []scenario {
	return []scenario{
		edits("tags", lb{ports: "80", tags: tagSet{"team": "payments", "grade": "gold"}},
			lb{ports: "80 443", tags: tagSet{"team": "search"}}, lb{ports: "443"}),
	}
}

// mentioning returns the resources that have a text as a whole value.
func (h *harness) mentioning(text string) []world.Resource {
	return lists.Filter(h.Resources(), func(r world.Resource) bool { return strings.Contains(string(r.Body), `"`+text+`"`) })
}

func (h *harness) wantTagged(present, absent []string) {
	h.Helper()
	for _, text := range present {
		if len(h.mentioning(text)) == 0 {
			h.Fatalf("no resource has %q", text)
		}
	}
	for _, text := range absent {
		if found := h.mentioning(text); len(found) > 0 {
			h.Fatalf("%s %s still has %q: %s", found[0].Kind, found[0].Name, text, found[0].Body)
		}
	}
}

// retag applies a declaration that differs only in its tags, which has to be harmless.
func (h *harness) retag(web lb) {
	h.Helper()
	if plan := h.plan(request(web)); len(plan.Steps) == 0 || plan.LoadBalancers[0].Impact != ballast.NoImpact {
		h.Fatalf("a change of tags has %d steps and the impact %s", len(plan.Steps), plan.LoadBalancers[0].Impact)
	}
	h.apply(web)
	h.checkConverged(web)
}

func TestTagsFollowTheDeclaration(t *testing.T) {
	onEveryCloud(t, func(h *harness) {
		h.plant()
		h.cloud.spec.Tags = tagSet{"owner": "platform", "team": "nobody"}
		h.client = h.open(ballast.Options{})
		web := lb{name: "web", ports: "80", tags: tagSet{"team": "payments", "grade": "gold"}}
		h.apply(web)
		h.checkConverged(web)
		h.wantTagged([]string{"platform", "payments", "gold"}, nil)

		web.tags = tagSet{"team": "search", "blank": ""}
		h.retag(web)
		h.wantTagged([]string{"platform", "search", "blank"}, []string{"payments", "grade"})

		h.cloud.spec.Tags, web.tags = nil, nil
		h.client = h.open(ballast.Options{})
		h.retag(web)
		h.wantTagged(nil, []string{"owner", "team", "blank", "ballast-tags-1"})
		h.destroyAll()
	})
}

func (h *harness) renameTag(from, to string) {
	if h.cloud.spec.GCE != nil {
		h.gceRenameLabel(from, to) // its Restore leaves alone what exists
		return
	}
	edited := h.Resources()
	for i, r := range edited {
		edited[i].Body = []byte(strings.ReplaceAll(string(r.Body), `"`+from+`"`, `"`+to+`"`))
	}
	h.must(h.Restore(sandbox.State{Resources: edited}))
}

func TestOtherPeoplesTagsStay(t *testing.T) {
	onEveryCloud(t, func(h *harness) {
		web := lb{name: "web", ports: "80", tags: tagSet{"team": "payments", "grade": "gold"}}
		h.apply(web)
		// Renaming a key behind Ballast's back takes away one of its tags, and adds somebody else's.
		theirs := len(h.mentioning("grade"))
		h.renameTag("grade", "theirs")
		h.client = h.open(ballast.Options{})
		h.retag(web)
		web.tags = nil
		h.retag(web)
		h.wantTagged(nil, []string{"team", "grade"})
		if got := len(h.mentioning("theirs")); got != theirs || got == 0 {
			h.Fatalf("%d of %d resources have kept somebody else's tag", got, theirs)
		}
	})
}

func TestTagsSurviveARename(t *testing.T) {
	onClouds(t, cloudsWith(provider.Renaming), func(h *harness) {
		h.apply(lb{name: "web", ports: "80", tags: tagSet{"team": "payments", "grade": "gold"}})
		shop := lb{name: "shop", ports: "80", movedFrom: "web", tags: tagSet{"team": "payments"}}
		h.apply(shop)
		h.checkConverged(shop)
		h.wantTagged([]string{"payments"}, []string{"grade"})
	})
}

func TestATagThatTheCloudWouldRefuseFailsThePlan(t *testing.T) {
	many := tagSet{}
	for i := range 70 {
		many[fmt.Sprint("key", i)] = "value"
	}
	refused := map[string]tagSet{
		"a key has at most":     {strings.Repeat("k", 600): "v"},
		"a value has at most":   {"k": strings.Repeat("v", 300)},
		"are Ballast's own":     {"ballast-owner": "me"},
		"key cannot be empty":   {"": "v"},
		"and there is room for": many,
	}
	onEveryCloud(t, func(h *harness) {
		for cause, tags := range refused {
			h.wantError(h.try(request(lb{name: "web", ports: "80", tags: tags})).Err(), "spec.tags", cause)
		}
		if writes := h.count(calls.Write); writes > 0 {
			h.Fatalf("%d writes were made", writes)
		}
	})
}

func TestAsManyTagsAsThePlanAcceptsFit(t *testing.T) {
	onEveryCloud(t, func(h *harness) {
		web := h.cloud.fit(lb{name: strings.Repeat("w", 60), ports: "80", sources: []string{office}, protect: true, minHealthy: "2"})[0]
		web.tags = tagSet{}
		for len(web.tags) < 100 && h.plan(request(web)).Err() == nil {
			web.tags[fmt.Sprint("key", len(web.tags))] = "value"
		}
		delete(web.tags, fmt.Sprint("key", len(web.tags)-1))
		if len(web.tags) < 8 {
			h.Fatalf("only %d tags are accepted", len(web.tags))
		}
		h.apply(web)
		h.checkConverged(web)
	})
}

func TestTheTagsOfARetainedAddressDoNotFollowAHolderThatHasLeft(t *testing.T) {
	onClouds(t, cloudsWith(provider.SharedAddress, provider.RetainedAddress), func(h *harness) {
		a, c := lb{name: "a", ports: "80", pool: "all", shared: "edge"}, lb{name: "c", ports: "82", pool: "all", shared: "edge", retain: true}
		h.apply(a, c)
		c.shared, c.retain, c.tags = "", false, tagSet{"team": "c"}
		h.apply(a, c)
		a.shared = ""
		h.apply(a, c)
		h.checkConverged(a, c)
		c.tags = tagSet{"team": "d"}
		h.apply(a, c)
		h.checkConverged(a, c)
	})
}
