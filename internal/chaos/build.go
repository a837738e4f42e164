package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"shingle/internal/rig"
)

// touch is the line of the server that finds out whether it is fenced.
const touch = "err := t.storage.Touch(t.path, began)"

// build compiles the server. Fencing is taken out by an overlay, so that no release has a switch for it.
func build(dir string, unfenced bool) (binary string, err error) {
	root, err := rig.ModuleRoot()
	if err != nil {
		return "", err
	}
	binary = filepath.Join(dir, "shingle")
	args := []string{"build", "-C", root, "-o", binary}
	if unfenced {
		original, patched, overlay := filepath.Join(root, "regionserver/internal/fence/token.go"), filepath.Join(dir, "token.go"), filepath.Join(dir, "overlay.json")
		source, err := os.ReadFile(original)
		if err == nil && !bytes.Contains(source, []byte(touch)) {
			err = fmt.Errorf("%s no longer has the line %q", original, touch)
		}
		list, _ := json.Marshal(map[string]any{"Replace": map[string]string{original: patched}}) // Strings cannot fail.
		source = bytes.Replace(source, []byte(touch), []byte("var err error"), 1)
		if err := errors.Join(err, os.WriteFile(patched, source, 0o644), os.WriteFile(overlay, list, 0o644)); err != nil {
			return "", err
		}
		args = append(args, "-overlay", overlay)
	}
	if output, err := exec.Command("go", append(args, "./cmd/shingle")...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the server: %w: %s", err, output)
	}
	return binary, nil
}
