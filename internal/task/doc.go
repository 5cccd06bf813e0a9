// Package task is Belay's vocabulary and its pure policy: the values that
// workflows, activities and commands exchange, and the rules over them.
//
// It reads no file, clock or variable, so workflow code may call all of it.
package task
