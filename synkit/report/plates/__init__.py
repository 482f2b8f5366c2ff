"""The summary, plots and page of a plate layout. Other reports embed them."""
