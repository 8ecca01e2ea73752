package terraform

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// FileName is the one file of an export, which can therefore be replaced in one step.
const FileName = "ballast.tf"

const heading = `# Written by "ballast export terraform", which replaces it only while it is unedited. Checksum: `

// withChecksum puts the heading and a checksum before the text. Save uses them to recognise an unedited export.
func withChecksum(text []byte) []byte {
	sum := sha256.Sum256(text)
	return fmt.Appendf(nil, "%s%x\n%s", heading, sum[:8], text)
}

// Saved is the result of Save.
type Saved struct {
	Path string
	// Dropped names the load balancers that were in the replaced file and are not in the new file. Terraform will destroy them.
	Dropped []string
}

// Save writes the result of Render to a folder. It replaces a file only if that is an
// unedited export, and text keeps all of its protected load balancers and retained addresses.
func Save(folder string, text []byte) (Saved, error) {
	path := filepath.Join(folder, FileName)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return Saved{}, err
	}
	old, err := readEarlier(path)
	if err != nil {
		return Saved{}, err
	}
	names, err := dropped(path, old, text)
	if err != nil {
		return Saved{}, err
	}
	// Terraform ignores hidden files, so a crash that leaves this file does no harm.
	temporary := filepath.Join(folder, "."+FileName+"."+rand.Text())
	defer os.Remove(temporary) //nolint:errcheck // it is gone once it has been renamed
	if err := writeNew(temporary, text); err != nil {
		return Saved{}, err
	}
	return Saved{path, names}, os.Rename(temporary, path)
}

// readEarlier returns the unedited export at a path, or nil if nothing is there.
func readEarlier(path string) ([]byte, error) {
	switch info, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file, so it is left alone; move it, or choose another folder", path)
	}
	old, err := os.ReadFile(path)
	// A checkout on Windows may have changed the ends of the lines.
	old = bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n"))
	switch _, text, _ := bytes.Cut(old, []byte("\n")); {
	case err != nil:
		return nil, err
	case !bytes.HasPrefix(old, []byte(heading)):
		return nil, fmt.Errorf("%s was not written by Ballast, so it is left alone; move it, or choose another folder", path)
	case !bytes.Equal(old, withChecksum(text)):
		return nil, fmt.Errorf("%s has been edited since Ballast wrote it, so it is left alone; delete it to give up the edits", path)
	}
	return old, nil
}

func writeNew(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Sync(), file.Close())
}
