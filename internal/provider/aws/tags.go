package aws

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	usertags "github.com/ballast/ballast/internal/provider/tags"
	"github.com/ballast/ballast/internal/ptr"
	"github.com/ballast/ballast/internal/retry"
)

// tagBatch is how many resources one DescribeTags takes.
const tagBatch = 20

type tags map[string]string

var tagText = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$`)

// tagRules follows Elastic Load Balancing, which is stricter than EC2.
func tagRules() usertags.Rules {
	const perResource, marks = 50, 6
	return usertags.Rules{Most: perResource - marks, KeyLength: 127, ValueLength: maxTagValue, Refuses: func(key, value string) string {
		switch {
		case strings.HasPrefix(strings.ToLower(key), "aws:"):
			return "keys that start with aws: are AWS's own"
		case !tagText.MatchString(key + value):
			return "AWS takes only letters, digits, spaces and + - = . _ : / @"
		}
		return ""
	}}
}

func (t tags) forELB() []elbtypes.Tag {
	return pairs(t, func(key, value *string) elbtypes.Tag { return elbtypes.Tag{Key: key, Value: value} })
}

func (t tags) forEC2() []ec2types.Tag {
	return pairs(t, func(key, value *string) ec2types.Tag { return ec2types.Tag{Key: key, Value: value} })
}

func (t tags) atCreation(kind ec2types.ResourceType) []ec2types.TagSpecification {
	return []ec2types.TagSpecification{{ResourceType: kind, Tags: t.forEC2()}}
}

func ec2Tags(all []ec2types.Tag) tags {
	return index(all, func(t ec2types.Tag) (*string, *string) { return t.Key, t.Value })
}

// readTags returns the tags of load balancers, listeners and target groups by ARN. It leaves out those that are gone.
func (p *Provider) readTags(ctx context.Context, arns []string) (map[string]tags, error) {
	var mu sync.Mutex
	all := map[string]tags{}
	var readBatch func(context.Context, []string) error
	readBatch = func(ctx context.Context, batch []string) error {
		reply, err := read(ctx, p, p.elb.DescribeTags, &elb.DescribeTagsInput{ResourceArns: batch})
		if half := len(batch) / 2; isAbsent(err) && half > 0 {
			return cmp.Or(readBatch(ctx, batch[:half]), readBatch(ctx, batch[half:]))
		}
		mu.Lock()
		defer mu.Unlock()
		for _, item := range ptr.Value(reply).TagDescriptions {
			all[ptr.Value(item.ResourceArn)] = index(item.Tags, func(t elbtypes.Tag) (*string, *string) { return t.Key, t.Value })
		}
		return retry.UnlessAbsent(err)
	}
	err := forEach(ctx, slices.Collect(slices.Chunk(arns, tagBatch)), readBatch)
	return all, err
}

func isARN(id string) bool { return strings.HasPrefix(id, "arn:") }

func (p *Provider) addTags(ctx context.Context, id string, added tags) error {
	if isARN(id) {
		return errorOf(write(ctx, p, p.elb.AddTags, &elb.AddTagsInput{ResourceArns: []string{id}, Tags: added.forELB()}))
	}
	return errorOf(write(ctx, p, p.ec2.CreateTags, &ec2.CreateTagsInput{Resources: []string{id}, Tags: added.forEC2()}))
}

func (p *Provider) removeTags(ctx context.Context, id string, keys []string) error {
	if isARN(id) {
		return errorOf(write(ctx, p, p.elb.RemoveTags, &elb.RemoveTagsInput{ResourceArns: []string{id}, TagKeys: keys}))
	}
	removed := lists.Map(keys, func(key string) ec2types.Tag { return ec2types.Tag{Key: &key} })
	return errorOf(write(ctx, p, p.ec2.DeleteTags, &ec2.DeleteTagsInput{Resources: []string{id}, Tags: removed}))
}

// allTags returns the tags that a wanted resource is created with.
func (r *part) allTags() tags {
	all := r.mark.tags()
	maps.Copy(all, tagRules().Stored(r.tags))
	return all
}

// tagEdits returns the edits that bring a live resource's record and tags up to date.
func (r *part) tagEdits(live *part) []provider.Edit {
	if r.keepsTags {
		return nil
	}
	edits := r.recordEdits(live)
	if live.inheritsMark() {
		edits = afterTheRecord(edits)
	}
	return append(edits, provider.Tagger{
		Rules: tagRules(),
		Set: func(set usertags.Tags) provider.Call {
			return r.call(func(ctx context.Context, id string) error { return r.p.addTags(ctx, id, set) })
		},
		Remove: func(keys []string) provider.Call {
			return r.call(func(ctx context.Context, id string) error { return r.p.removeTags(ctx, id, keys) })
		},
	}.Edits(live.tags, r.tags)...)
}

// recordEdits stores the mark with its record. A tag that is no longer needed is emptied, so that one write changes it all.
func (r *part) recordEdits(live *part) []provider.Edit {
	wanted, changed := r.mark.tags(), tags{}
	for _, key := range []string{tagMark, tagName, tagManager, tagRecord, tagRecordRest} {
		if wanted[key] != live.tags[key] {
			changed[key] = wanted[key]
		}
	}
	if len(changed) == 0 {
		return nil
	}
	edit := provider.Edit{Name: "record", Phase: provider.Record}
	edit.Changes.AddRecord(live.mark.record, r.mark.record)
	edit.Write = r.call(func(ctx context.Context, id string) error { return r.p.addTags(ctx, id, changed) })
	return []provider.Edit{edit}
}

// rewrite returns the edits that give a live resource another mark.
func (r *part) rewrite(m mark) []provider.Edit {
	wanted := *r
	wanted.mark = m
	return lists.Map(wanted.recordEdits(r), func(edit provider.Edit) provider.Edit {
		return r.expecting(edit, func(live *provider.Resource) bool {
			return live == nil || len(wanted.recordEdits(partOf(live.Body))) == 0
		})
	})
}

// rewriteBrief is rewrite for a part other than the NLB.
func (r *part) rewriteBrief(record model.Record) []provider.Edit {
	marked := r.p.mark(r.mark.owner, record).brief()
	marked.record.Restricted = r.mark.record.Restricted
	return r.rewrite(marked)
}

func (r *part) base() *part { return r }

func partOf(body provider.Body) *part {
	holder, _ := body.(interface{ base() *part }) // all bodies have one
	return holder.base()
}
