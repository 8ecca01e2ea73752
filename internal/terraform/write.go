package terraform

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/ballast/ballast/internal/lists"
)

func (m *module) write() []byte {
	file := hclwrite.NewEmptyFile()
	body := file.Body()
	requirement := map[string]cty.Value{"source": cty.StringVal(m.provider.Source)}
	if m.provider.Version != "" {
		requirement["version"] = cty.StringVal(m.provider.Version)
	}
	providers := appendBlock(body, "terraform").AppendNewBlock("required_providers", nil).Body()
	providers.SetAttributeValue(m.provider.Name, cty.ObjectVal(requirement))
	for _, s := range m.sections {
		m.writeSection(body, s)
	}
	return hclwrite.Format(file.Bytes())
}

func (m *module) writeSection(body *hclwrite.Body, s *section) {
	if len(s.resources) > 0 {
		appendComment(body, "# "+s.owner.Base().String())
		if s.retains {
			appendComment(body, retains)
		}
	}
	for _, d := range s.resources {
		m.writeResource(body, d)
	}
	if !s.address.IsZero() {
		output := Arguments{"description": Text("The address of " + s.owner.String()), "value": s.address}
		output.write(appendBlock(body, "output", outputName(s.owner)))
	}
}

func (m *module) writeResource(body *hclwrite.Body, d *declaration) {
	if d.title.Retained {
		appendComment(body, retainedFor+d.title.Owner.Base().String())
	}
	if m.imports {
		block := appendBlock(body, "import")
		block.SetAttributeRaw("to", d.reference().tokens)
		block.SetAttributeRaw("id", Text(d.ID).tokens)
	}
	block := appendBlock(body, "resource", d.kind, d.name)
	d.Arguments.write(block)
	if before := m.dependencies(d); len(before) > 0 {
		block.AppendNewline()
		block.SetAttributeRaw("depends_on", onePerLine(lists.Map(before, func(a Address) Value { return a.reference() })))
	}
	if d.CreateBeforeDestroy || d.protected || !d.IgnoreChanges.IsZero() {
		lifecycle := Arguments{
			"create_before_destroy": Bool(true).If(d.CreateBeforeDestroy), "prevent_destroy": Bool(true).If(d.protected),
			"ignore_changes": d.IgnoreChanges,
		}
		lifecycle.write(appendBlock(block, "lifecycle"))
	}
}

// write puts the name first and nested blocks last, and sorts the rest.
func (a Arguments) write(body *hclwrite.Body) {
	names := slices.Sorted(maps.Keys(a))
	for _, name := range append([]string{"name"}, names...) {
		if tokens := a[name].tokens; tokens != nil {
			body.SetAttributeRaw(name, tokens)
		}
	}
	for _, name := range names {
		for _, nested := range a[name].blocks {
			nested.write(appendBlock(body, name))
		}
	}
}

func appendComment(body *hclwrite.Body, line string) {
	body.AppendNewline()
	body.AppendUnstructuredTokens(hclwrite.Tokens{{Type: hclsyntax.TokenComment, Bytes: []byte(line + "\n")}})
}

func appendBlock(body *hclwrite.Body, kind string, labels ...string) *hclwrite.Body {
	body.AppendNewline()
	return body.AppendNewBlock(kind, labels).Body()
}
