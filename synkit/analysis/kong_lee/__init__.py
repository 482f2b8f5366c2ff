"""The method of Kong & Lee (2008), as published."""
