"""The plugins that ship with synkit. They load by entry point, like anyone's."""
