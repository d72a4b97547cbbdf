package com.example.tienda.producto;

import jakarta.validation.Valid;
import java.net.URI;
import java.util.List;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequestMapping("/api/v1/productos")
public class ProductoController {
  private final ProductoService servicio;

  public ProductoController(ProductoService servicio) {
    this.servicio = servicio;
  }

  @GetMapping
  public List<ProductoDto> listar() {
    return servicio.listar();
  }

  @GetMapping("/{id}")
  public ProductoDto buscar(@PathVariable Long id) {
    return servicio.buscar(id);
  }

  @PostMapping
  public ResponseEntity<ProductoDto> crear(@Valid @RequestBody ProductoDto datos) {
    ProductoDto creado = servicio.crear(datos);
    return ResponseEntity.created(URI.create("/api/v1/productos/" + creado.id())).body(creado);
  }
}
