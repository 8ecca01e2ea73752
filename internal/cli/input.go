package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ballast/ballast"
	"github.com/ballast/ballast/internal/manifest"
	"github.com/ballast/ballast/internal/model"
)

// inputFlags say what is declared.
type inputFlags struct {
	files        []string
	live         string
	prune, adopt bool
	// allow is the value of --allow, where a command has that.
	allow []ballast.Ref
}

func (f *inputFlags) addFiles(command *cobra.Command) {
	command.Flags().StringArrayVarP(&f.files, "filename", "f", nil, "`file`, folder or - to read; may be repeated")
}

func (f *inputFlags) addLive(command *cobra.Command) {
	command.Flags().StringVar(&f.live, "live", "",
		"`file` from \"kubectl get svc,nodes -A -o yaml\", for node ports, UIDs, addresses and Nodes")
}

func (f *inputFlags) add(command *cobra.Command) {
	f.addFiles(command)
	f.addLive(command)
	command.Flags().BoolVar(&f.prune, "prune", false, "also delete this manager's load balancers that are not in the input")
	command.Flags().BoolVar(&f.adopt, "adopt", false, "take over what an upstream controller or another manager has for the input")
}

// declared is the input, and the request that it makes.
type declared struct {
	*manifest.Input
	request ballast.Request
}

func (a *app) read(f *inputFlags) (*declared, error) {
	d, err := readInput(f, a.stdin)
	if d != nil {
		a.showNotes(d)
	}
	return d, err
}

func readInput(f *inputFlags, stdin io.Reader) (*declared, error) {
	if len(f.files) == 0 {
		return nil, errors.New("no input: name a file or folder with -f, or standard input with -f -")
	}
	input, err := manifest.Load(f.files, stdin)
	if err != nil {
		return nil, err
	}
	d := &declared{Input: input, request: ballast.Request{
		LoadBalancers: input.LoadBalancers, Services: input.Services, Nodes: input.Nodes, Invalid: invalidIn(input),
		Prune: f.prune, Adopt: f.adopt, Allow: f.allow,
	}}
	return d, errors.Join(readLive(f, d, stdin), d.checkPrunable())
}

func readLive(f *inputFlags, d *declared, stdin io.Reader) error {
	if f.live == "" {
		return nil
	}
	if slices.Contains(f.files, "-") {
		stdin = nil
	}
	live, err := manifest.LoadLive(f.live, stdin)
	d.request.LiveServices = slices.Concat(live.Services, live.OthersServices)
	d.request.EndpointSlices = live.EndpointSlices
	if len(d.request.Nodes) == 0 {
		d.request.Nodes = live.Nodes
	}
	return err
}

// checkPrunable refuses --prune if the input is empty, or has a load balancer whose name cannot be
// read. Pruning would then delete load balancers that the user meant to keep.
func (d *declared) checkPrunable() error {
	if !d.request.Prune {
		return nil
	}
	// A Service whose type or class is unclear does not count, since it may have no load balancer.
	if len(d.LoadBalancers)+len(d.Services) == 0 {
		return errors.Join(d.readErrors(), errors.New("--prune would delete everything with empty input, or with input that declares "+
			"no load balancer; if that is meant, use \"ballast destroy --all\""))
	}
	if err := d.checkIdentified(); err != nil {
		return errors.Join(err, errors.New("--prune needs to know every load balancer in the input by name"))
	}
	return nil
}

// readErrors returns why load balancers could not be read, with the places in the files.
func (d *declared) readErrors() error {
	var errs []error
	for _, ref := range slices.SortedFunc(maps.Keys(d.Invalid), model.Owner.Compare) {
		errs = append(errs, d.Sources[ref].Locate(d.Invalid[ref]))
	}
	return errors.Join(errs...)
}

func (d *declared) checkIdentified() error {
	var errs []error
	for ref := range d.Unidentified {
		source := d.Sources[ref]
		unnamed := fmt.Errorf("%s: the name or namespace of this %s is missing or not valid", source, ref.Kind)
		errs = append(errs, source.Locate(d.Invalid[ref]), unnamed)
	}
	return errors.Join(errs...)
}

// locate gives the load balancers' errors their places in the files.
func (d *declared) locate(outcomes []ballast.Outcome) {
	for i := range outcomes {
		outcomes[i].Err = locate(d.Sources[ownerOf(outcomes[i].Owner)], outcomes[i].Err)
	}
}

// parseNames reads NAME, NAMESPACE/NAME and KIND/NAMESPACE/NAME.
func parseNames(args []string) ([]ballast.Ref, error) {
	refs := make([]ballast.Ref, len(args))
	for i, arg := range args {
		parts := strings.Split(arg, "/")
		if len(parts) > 3 || slices.Contains(parts, "") {
			return nil, fmt.Errorf("%q is not a name; write NAME or NAMESPACE/NAME", arg)
		}
		parts = append(make([]string, 3-len(parts)), parts...)
		refs[i] = ballast.Ref{Kind: parts[0], Namespace: parts[1], Name: parts[2]}
		if slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(arg)) {
			if _, err := os.Stat(arg); err == nil {
				return nil, fmt.Errorf("%q is a file, not a name; to read it, put -f before it", arg)
			}
		}
	}
	return refs, nil
}

// locate gives each of the library's FieldErrors in err its file and line.
func locate(source manifest.Source, err error) error {
	errs := manifest.Flatten(err)
	for i, each := range errs {
		if problem, ok := errors.AsType[*ballast.FieldError](each); ok {
			errs[i] = (*model.FieldError)(problem)
		}
	}
	return source.Locate(errors.Join(errs...))
}

// invalidIn lists the load balancers that could not be read, as a Request takes them.
func invalidIn(input *manifest.Input) map[ballast.Ref]error {
	invalid := map[ballast.Ref]error{}
	for owner, err := range input.Invalid {
		invalid[ballast.Ref{Kind: owner.Kind, Namespace: owner.Namespace, Name: owner.Name}] = err
	}
	return invalid
}

func ownerOf(ref ballast.Ref) model.Owner {
	return model.Owner{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
}
