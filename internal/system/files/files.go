// Package files has what every part needs of the file system: replacing a file whole, locks, bounded text,
// paths as users type them, and the data directory.
package files
