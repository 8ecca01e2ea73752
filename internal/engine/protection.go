package engine

import (
	"errors"
	"fmt"
)

func checkProtection(holding Holding, e *entry) error {
	switch {
	case e.Protect != nil:
		return e.checkDeclaredProtection()
	case holding.Record.Protect && e.Deletes():
		return errors.New("it is protected from deletion; apply it with protect off first")
	case holding.Record.Protect && e.impact != NoImpact:
		return errors.New("it is protected from a change whose impact is " + e.impact.String() +
			"; apply it with protect off and nothing else changed first")
	}
	return nil
}

func (e *entry) checkDeclaredProtection() error {
	switch {
	case !*e.Protect:
	case e.Deletes() && len(e.nodes) > 0:
		return errors.New("it is protected from deletion; turn protect off to go ahead")
	case e.impact != NoImpact:
		return fmt.Errorf("it is protected from a change whose impact is %s; undo the edit, or turn protect off to go ahead", e.impact)
	}
	return nil
}
