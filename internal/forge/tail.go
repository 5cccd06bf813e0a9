package forge

import "io"

// Tail reads a log and returns its last MaxLog bytes, without holding all of it.
func Tail(log io.Reader) (string, error) {
	var kept []byte
	for {
		next, err := io.ReadAll(io.LimitReader(log, MaxLog))
		if err != nil {
			return "", err
		}
		if len(next) < MaxLog {
			kept = append(kept, next...)
			return string(kept[max(len(kept)-MaxLog, 0):]), nil
		}
		kept = next
	}
}
