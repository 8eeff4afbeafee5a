from loihi_eig.cli import app

app(prog_name="loihi-eig")
