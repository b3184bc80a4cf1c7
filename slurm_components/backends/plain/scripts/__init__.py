"""What runs inside the pods. The Python scripts have only the standard library of Python 3.9."""
