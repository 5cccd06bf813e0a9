package record

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

// maxScrubbed is above the size of any log that Belay keeps.
const maxScrubbed = 128 << 20

// Scrub passes the files in a folder of the record through mask, if they have changed
// since the given time. It follows no link out of the folder.
func Scrub(dir string, since time.Time, mask func(string) string) error {
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer root.Close()
	// A file's time comes from a coarser clock.
	since = since.Add(-2 * time.Second)
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err != nil || info.ModTime().Before(since) || info.Size() > maxScrubbed {
			return err
		}
		data, err := root.ReadFile(name)
		if masked := mask(string(data)); err == nil && masked != string(data) {
			if err = root.WriteFile(name+".scrubbed", []byte(masked), fileMode); err == nil {
				err = root.Rename(name+".scrubbed", name)
			}
		}
		return err
	})
}
