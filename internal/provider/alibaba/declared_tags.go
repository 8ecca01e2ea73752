package alibaba

import (
	"context"
	"slices"
	"strings"

	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	usertags "github.com/ballast/ballast/internal/provider/tags"
)

// markRoom is how many tags are set aside for the mark, the record and the title. Long names need more, which checkRoomForTags counts.
const markRoom = 8

func tagRules() usertags.Rules {
	return usertags.Rules{Most: maxTags - markRoom, KeyLength: maxTagKey, ValueLength: maxTagValue, Refuses: tagRefusal}
}

func tagRefusal(key, value string) string {
	if slices.Contains([]string{upstreamTag, upstreamClusterTag, reusedTag}, key) {
		return "Alibaba Cloud's own controller finds its load balancers by that key"
	}
	for _, text := range []string{key, value} {
		switch {
		case strings.HasPrefix(text, "aliyun"), strings.HasPrefix(text, "acs:"):
			return "neither key nor value can start with aliyun or acs:"
		case strings.Contains(text, "http://"), strings.Contains(text, "https://"):
			return "neither key nor value can contain http:// or https://"
		}
	}
	return ""
}

// declaredTags is the user's tags for a wanted resource. The zero value leaves the resource's tags as they are.
type declaredTags struct {
	enforced bool
	values   usertags.Tags
}

func declare(values usertags.Tags) declaredTags { return declaredTags{enforced: true, values: values} }

// onto returns all the tags of a resource once it has the declared ones, and their record, in place of those declared before.
func (d declaredTags) onto(others tags) tags {
	if !d.enforced {
		return tags{}.with(others)
	}
	return tagRules().Merge(others, d.values)
}

// changes describes the tags of a new resource.
func (d declaredTags) changes() model.Changes {
	if !d.enforced {
		return nil
	}
	return tagRules().Changes(nil, d.values)
}

// tagTarget is a live resource as the tag calls name it. balancerID is empty for an access control list.
type tagTarget struct{ balancerID, resourceType, id string }

// edits returns the edits that give a live resource the declared tags.
func (d declaredTags) edits(p *Provider, target tagTarget, live tags) []provider.Edit {
	if !d.enforced {
		return nil
	}
	return provider.Tagger{
		Rules: tagRules(),
		Set:   func(set usertags.Tags) provider.Call { return target.write(p, "TagResources", tags(set).params()) },
		Remove: func(keys []string) provider.Call {
			ps := params{}
			for i, key := range keys {
				ps["TagKey."+number(i+1)] = key
			}
			return target.write(p, "UntagResources", ps)
		},
	}.Edits(live, d.values)
}

func (t tagTarget) write(p *Provider, action string, ps params) provider.Call {
	ps = ps.with(params{"ResourceType": t.resourceType, "ResourceId.1": t.id})
	return provider.Do(func(ctx context.Context) error {
		if t.balancerID == "" {
			return p.write(ctx, action, ps)
		}
		return p.writeTo(ctx, t.balancerID, action, ps)
	})
}
