// Package naming derives the names of cloud resources from their owners. Names
// are stored in users' clouds, so every later release has to recognise them.
package naming

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"slices"
	"strings"

	"github.com/ballast/ballast/internal/model"
)

// Prefix starts every name.
const Prefix = "ballast-"

// A stem is the start of a name. It has the prefix, a slug and an ID, and leaves 14 of 63 characters for a suffix.
const (
	slugLength      = 28
	clusterIDLength = 4
	ownerIDLength   = 8
)

// Namer names one cluster's resources.
type Namer struct {
	Cluster string
	// Scope is where in the cloud the cluster is. It is part of every ID, since some objects are visible beyond the scope.
	Scope     string
	clusterID string
	// renames is nil until Knowing is called.
	renames *renames
}

// New returns a cluster's namer.
func New(cluster, scope string) Namer {
	return Namer{Cluster: cluster, Scope: scope, clusterID: hash(clusterIDLength, cluster, scope)}
}

// Stem starts the name of each of an owner's resources.
func (n Namer) Stem(owner model.Owner) string {
	slug := strings.Map(hyphenate, n.Stored(owner).Name)
	slug = strings.TrimRight(slug[:min(len(slug), slugLength)], "-")
	return Prefix + slug + "-" + n.ID(owner)
}

// hyphenate replaces the punctuation of an owner's name, which may be an IP.
func hyphenate(r rune) rune {
	if strings.ContainsRune("._:", r) {
		return '-'
	}
	return r
}

// Fits reports whether one of the owner's resources could have that name.
func (n Namer) Fits(name string, owner model.Owner) bool {
	return strings.HasPrefix(name+"-", n.Stem(owner)+"-")
}

// ClusterID starts the ID of each of the cluster's owners.
func (n Namer) ClusterID() string { return n.clusterID }

// ID is the part of a stem that tells owners apart.
func (n Namer) ID(owner model.Owner) string {
	owner = n.Stored(owner)
	return n.clusterID + hash(ownerIDLength, n.Cluster, n.Scope, owner.Kind, owner.Namespace, owner.Name)
}

// IDIn returns the owner's ID in a name that this cluster could have given.
func (n Namer) IDIn(name string) (string, bool) {
	if !strings.HasPrefix(name, Prefix) {
		return "", false
	}
	for _, part := range slices.Backward(strings.Split(name, "-")) {
		if len(part) == clusterIDLength+ownerIDLength {
			return part, strings.HasPrefix(part, n.clusterID)
		}
	}
	return "", false
}

func hash(length int, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:length])
}

// Free returns the first of name, name-2, name-3 and so on that is not taken.
func Free(name string, taken []model.Key) string {
	candidate := name
	for n := 2; slices.ContainsFunc(taken, func(key model.Key) bool { return key.Name == candidate }); n++ {
		candidate = fmt.Sprintf("%s-%d", name, n)
	}
	return candidate
}
