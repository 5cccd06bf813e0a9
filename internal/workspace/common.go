package workspace

// CommonDir is the git directory whose objects every clone borrows.
func (r *Repo) CommonDir() string { return r.common }
