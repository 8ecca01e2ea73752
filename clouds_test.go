package ballast

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/service"
	"github.com/ballast/ballast/internal/testing/golden"
)

func allKinds() (kinds []provider.Kind) {
	for _, driver := range drivers() {
		kinds = append(kinds, driver.Kinds...)
	}
	return kinds
}

func TestEveryKindAnswersEveryFeature(t *testing.T) {
	for _, driver := range drivers() {
		if len(driver.Kinds) == 0 {
			t.Errorf("%s lists no kind of load balancer", driver.Name)
		}
	}
	for _, kind := range allKinds() {
		for _, feature := range provider.Features() {
			if support := kind.Features[feature]; !support.Full && support.Note == "" {
				t.Errorf("%s has no answer for %s", kind.Name, feature)
			}
		}
		if len(kind.Features) > len(provider.Features()) {
			t.Errorf("%s answers a feature that provider.Features leaves out", kind.Name)
		}
	}
}

func TestEveryCloudHasItsAnnotations(t *testing.T) {
	for _, driver := range drivers() {
		if !slices.Contains(service.Clouds(), driver.Name) {
			t.Errorf("internal/service/clouds.go has no row for %s", driver.Name)
		}
	}
}

func TestTheCapabilitiesPageIsCurrent(t *testing.T) {
	var text strings.Builder
	text.WriteString(golden.Notice("the drivers") + "# What each cloud can do\n\n")
	text.WriteString("Ballast refuses a manifest that asks for a \"no\", " +
		"except that a target pool accepts `backends.drain` and warns when a member leaves. " +
		"For a \"partly\", it warns and does what the note says.\n\n|")
	for _, kind := range allKinds() {
		fmt.Fprintf(&text, " | %s", kind.Name)
	}
	text.WriteString(" |\n|---" + strings.Repeat("|---", len(allKinds())) + "|\n")
	var notes []string
	for _, feature := range provider.Features() {
		fmt.Fprintf(&text, "| %s", feature)
		for _, kind := range allKinds() {
			fmt.Fprintf(&text, " | %s", cell(kind.Features[feature], &notes))
		}
		text.WriteString(" |\n")
	}
	text.WriteString("\n")
	for i, note := range notes {
		fmt.Fprintf(&text, "%d. %s%s.\n", i+1, strings.ToUpper(note[:1]), note[1:])
	}
	golden.Generated(t, "docs/reference/capabilities.md", text.String())
}

func cell(support provider.Support, notes *[]string) string {
	if support.Full {
		return "yes"
	}
	note := cmp.Or(support.Note, "no answer")
	if !slices.Contains(*notes, note) {
		*notes = append(*notes, note)
	}
	verdict := "no"
	if support.Substituted {
		verdict = "partly"
	}
	return fmt.Sprintf("%s (%d)", verdict, slices.Index(*notes, note)+1)
}
