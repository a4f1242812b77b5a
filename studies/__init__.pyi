from .reporting.page import Report as Report
from .reporting.tables import write_table as write_table
