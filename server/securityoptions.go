package server

// SecurityOptions says who may connect, and how. The zero value admits everybody, without encryption.
type SecurityOptions struct {
	// UsersFile lists the users, as htpasswd -B writes them. With it every caller must be known, and permissions apply.
	UsersFile string
	// Superusers hold every permission. They need a UsersFile.
	Superusers []string
	// AddressRules are of the form "RANGE=USER" or "RANGE", as in "10.0.0.0/24=app". A client in such a range
	// may connect without TLS, and is that user unless it logs in.
	AddressRules []string
}
