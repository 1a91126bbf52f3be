"""Tables with a column for each region of an atlas, such as FreeSurfer's."""
