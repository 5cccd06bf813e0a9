package task

// Signature is a line that tells one failure from others, without what varies
// from run to run. It is the same in every task that meets that failure.
type Signature string
