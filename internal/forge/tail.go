package forge

// Tail keeps the last MaxLog bytes that are written to it.
type Tail struct{ kept []byte }

func (t *Tail) Write(p []byte) (int, error) {
	if t.kept = append(t.kept, p...); len(t.kept) > 2*MaxLog {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-MaxLog:]...)
	}
	return len(p), nil
}

func (t *Tail) String() string { return string(t.kept[max(0, len(t.kept)-MaxLog):]) }
